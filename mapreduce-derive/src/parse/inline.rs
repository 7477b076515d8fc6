//! `defmapreduce!(pub name, option: value, ..)`

use proc_macro2::TokenStream;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Ident, Token};

use super::options;
use crate::errors::ErrorCollector;
use crate::model::{Declaration, JobHeader, Syntax};

/// Fails only if the job has no name; any other mistake goes to `errors`.
pub(crate) fn parse(tokens: TokenStream, errors: &mut ErrorCollector) -> syn::Result<Declaration> {
    let declaration = |input: ParseStream<'_>| {
        let attrs = input.call(Attribute::parse_outer)?;
        let vis = input.parse()?;
        if !input.peek(Ident) || input.peek2(Token![:]) {
            return Err(input.error(
                "a job starts with its name, as in `defmapreduce!(word_count, mapper: ..)`",
            ));
        }
        let name: Ident = input.parse()?;
        if !input.is_empty() && input.parse::<Token![,]>().is_err() {
            errors.add_spanned(&name, "write a `,` after the job's name");
        }
        Ok(Declaration {
            syntax: Syntax::Inline,
            options: options::parse(input, Syntax::Inline, errors),
            header: JobHeader::new(attrs, vis, name),
            receiver: None,
        })
    };
    declaration.parse2(tokens)
}
