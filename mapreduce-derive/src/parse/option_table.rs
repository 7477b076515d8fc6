//! The names of the options, and finding where one ends.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::Token;
use syn::parse::ParseStream;

/// Each option, with an example of its value; a flag has none.
pub(super) const OPTIONS: [(&str, Option<&str>); 15] = [
    ("mapper", Some("function")),
    ("combiner", Some("function")),
    ("reducer", Some("function")),
    ("sort_values", None),
    ("map_only", None),
    ("main", None),
    ("columns", Some("(name, ..)")),
    ("keyless", None),
    ("types", Some("(K, V)")),
    ("input", Some("(K, V)")),
    ("partitioner", Some("function")),
    ("params", Some("Type")),
    ("setup", Some("function")),
    ("state", Some("Type")),
    ("crate", Some("path")),
];

/// Consumes and returns the tokens before the next `, known_option` or the trailing comma. A comma
/// alone does not end an option, since closures and generics contain commas.
pub(super) fn take_until_next_option(input: ParseStream<'_>) -> TokenStream {
    let mut tokens = TokenStream::new();
    let mut in_closure_params = false;
    loop {
        let after_comma = input.fork();
        if after_comma.parse::<Token![,]>().is_ok() && !in_closure_params {
            let next = after_comma.cursor().ident();
            let is_option =
                next.is_some_and(|(name, _)| OPTIONS.iter().any(|option| name == option.0));
            if is_option || after_comma.is_empty() {
                return tokens;
            }
        }
        let Ok(token) = input.parse::<TokenTree>() else {
            return tokens;
        };
        in_closure_params ^= matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '|');
        token.to_tokens(&mut tokens);
    }
}
