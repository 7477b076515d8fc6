//! The two job macros, stage by stage: parse, check, expand.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Item;

use crate::check::check;
use crate::errors::ErrorCollector;
use crate::expand::{Expansion, item};
use crate::{fallback, parse};

/// `defmapreduce!(input)`
pub(crate) fn expand_inline(input: TokenStream) -> syn::Result<TokenStream> {
    let mut errors = ErrorCollector::default();
    let declaration = parse::inline::parse(input.clone(), &mut errors)?;
    Ok(match check(&declaration, errors) {
        Ok(job) => Expansion::new(&job, &input).expand_constructor_and_main(),
        Err(error) => fallback::expand(&declaration, None, &error),
    })
}

/// `#[mapreduce(args)] item`
pub(crate) fn expand_attribute(args: &TokenStream, item: &TokenStream) -> syn::Result<TokenStream> {
    let source = quote!(#args #item);
    let mut item: Item = syn::parse2(item.clone())?;
    let mut errors = ErrorCollector::default();
    let declaration = parse::attribute::parse(args, &item, &mut errors)?;
    if let Some(copies) = item::split_on_cfg(&item, args, &declaration.options.krate()) {
        return Ok(copies);
    }
    item::import_parent_names(&mut item);
    fallback::replace_invalid_syntax(&mut item, &mut errors);
    Ok(match check(&declaration, errors) {
        Ok(job) => item::expand(&Expansion::new(&job, &source), item),
        Err(error) => fallback::expand(&declaration, Some(item), &error),
    })
}
