//! A job's doc comment as the text of its `--help`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, LitStr};

/// An expression for the text, if there is any.
pub(super) fn expand_help_text(docs: &[Expr]) -> Option<TokenStream> {
    docs.first()?;
    if let Some(lines) = docs.iter().map(literal_text).collect::<Option<Vec<_>>>() {
        return Some(lines.join("\n").trim().to_token_stream());
    }
    // Some line is a macro, such as `include_str!`.
    let line = |doc| literal_text(doc).map_or_else(|| quote!(#doc), |text| quote!(#text));
    let lines = docs.iter().map(line);
    Some(quote!(::core::concat!(#(#lines, "\n"),*).trim()))
}

/// The line without the space that follows `///`.
fn literal_text(doc: &Expr) -> Option<String> {
    let text = syn::parse2::<LitStr>(doc.to_token_stream()).ok()?.value();
    Some(text.strip_prefix(' ').unwrap_or(&text).to_owned())
}

#[cfg(test)]
mod tests {
    use syn::parse_quote;

    #[test]
    fn help_text_strips_one_space_and_keeps_paragraphs() {
        let docs = [
            parse_quote!(" One."),
            parse_quote!(""),
            parse_quote!("     two"),
        ];
        assert_eq!(
            super::expand_help_text(&docs).unwrap().to_string(),
            r#""One.\n\n    two""#
        );
        assert!(super::expand_help_text(&[]).is_none());
    }
}
