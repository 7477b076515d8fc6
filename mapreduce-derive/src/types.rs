//! Syntactic queries on types.
//!
//! An alias hides all of this, so a `None` here means "leave it to the compiler", never "wrong".

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, PathArguments, Type, TypeReference, parse_quote_spanned};

/// The names of the types whose error fails a record or a job.
pub(crate) const RESULTS: &[&str] = &["JobResult", "Result"];

/// `(K, V)`
#[derive(Clone)]
pub(crate) struct PairType {
    pub(crate) key: Type,
    pub(crate) value: Type,
}

/// Strips parentheses, and the invisible delimiters around a `macro_rules!` fragment.
pub(crate) fn strip_parens(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => strip_parens(&group.elem),
        Type::Paren(paren) => strip_parens(&paren.elem),
        _ => ty,
    }
}

pub(crate) fn as_reference(ty: &Type) -> Option<&TypeReference> {
    match strip_parens(ty) {
        Type::Reference(reference) => Some(reference),
        _ => None,
    }
}

/// `T` for `&T`, `&mut T` and `T`.
pub(crate) fn referent(ty: &Type) -> &Type {
    as_reference(ty).map_or(ty, |reference| &reference.elem)
}

pub(crate) fn is_mut_reference(ty: &Type) -> bool {
    as_reference(ty).is_some_and(|reference| reference.mutability.is_some())
}

/// The type arguments of a type whose last name is one of `names`.
pub(crate) fn type_arguments<'a>(ty: &'a Type, names: &[&str]) -> Option<Vec<&'a Type>> {
    let Type::Path(path) = strip_parens(ty) else {
        return None;
    };
    let last = path.path.segments.last()?;
    if !names.iter().any(|name| last.ident == name) {
        return None;
    }
    let PathArguments::AngleBracketed(list) = &last.arguments else {
        return Some(Vec::new());
    };
    let types = list.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some(types.collect())
}

pub(crate) fn is_named(ty: &Type, names: &[&str]) -> bool {
    type_arguments(ty, names).is_some()
}

/// Whether a reference to this type can borrow from a record.
pub(crate) fn is_unsized(ty: &Type) -> bool {
    matches!(strip_parens(ty), Type::Slice(_)) || is_named(ty, &["str", "Path", "RawValue"])
}

/// Whether the type consists only of standard types that are valid as both keys and values.
pub(crate) fn is_standard(ty: &Type) -> bool {
    const NAMES: &[&str] = &[
        "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16",
        "u32", "u64", "u128", "usize", "Option", "String", "Vec",
    ];
    match strip_parens(ty) {
        Type::Tuple(tuple) => tuple.elems.iter().all(is_standard),
        _ => type_arguments(ty, NAMES).is_some_and(|list| list.into_iter().all(is_standard)),
    }
}

/// `T` for `JobResult<T>`, `Result<T, E>` and `T`; `None` where that is `()`.
pub(crate) fn ok_type(ty: &Type) -> Option<&Type> {
    let ty = match type_arguments(ty, RESULTS) {
        Some(arguments) => *arguments.first()?,
        None => ty,
    };
    (!is_unit(ty)).then_some(ty)
}

pub(crate) fn is_unit(ty: &Type) -> bool {
    matches!(strip_parens(ty), Type::Tuple(tuple) if tuple.elems.is_empty())
}

/// Replaces each `impl Trait` with `_`, since a closure's return type cannot contain one.
pub(crate) fn infer_impl_traits(ty: &Type) -> TokenStream {
    struct Replacer;
    impl VisitMut for Replacer {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = parse_quote_spanned!(ty.span()=> _),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    let mut ty = ty.clone();
    Replacer.visit_type_mut(&mut ty);
    ty.into_token_stream()
}

pub(crate) fn as_pair(ty: &Type) -> Option<PairType> {
    match strip_parens(ty) {
        Type::Tuple(tuple) => pair_of(&tuple.elems.iter().collect::<Vec<_>>()),
        _ => None,
    }
}

/// The `K` and `V` of `&mut Emit<K, V>`.
pub(crate) fn emit_arguments(ty: &Type) -> Option<PairType> {
    pair_of(&type_arguments(referent(ty), &["Emit"])?)
}

fn pair_of(types: &[&Type]) -> Option<PairType> {
    let &[key, value] = types else { return None };
    Some(PairType {
        key: key.clone(),
        value: value.clone(),
    })
}

/// The type, if it can be written in a signature: one with no `_` or `impl Trait` in it.
pub(crate) fn to_nameable(ty: &Type) -> Option<Type> {
    let tokens = with_lifetimes(ty, "static");
    (!contains_ident(tokens.clone(), "_") && !contains_ident(tokens, "impl")).then(|| ty.clone())
}

/// The type that owns what `ty` borrows: `String` for `&str`, `Vec<u8>` for `&[u8]`, at any depth.
pub(crate) fn to_owned_type(ty: &Type) -> Type {
    let mut ty = ty.clone();
    make_owned(&mut ty);
    let tokens = with_lifetimes(&ty, "static");
    syn::parse2(tokens.clone()).unwrap_or(Type::Verbatim(tokens))
}

fn make_owned(ty: &mut Type) {
    let span = ty.span();
    let borrowed = match type_arguments(ty, &["Cow"]) {
        Some(arguments) => arguments.first().copied(),
        None => as_reference(ty).map(|reference| strip_parens(&reference.elem)),
    };
    if let Some(borrowed) = borrowed {
        *ty = match borrowed {
            Type::Slice(syn::TypeSlice { elem, .. }) => {
                parse_quote_spanned!(span=> ::std::vec::Vec<#elem>)
            }
            _ if is_named(borrowed, &["str"]) => parse_quote_spanned!(span=> ::std::string::String),
            _ if is_named(borrowed, &["Path"]) => parse_quote_spanned!(span=> ::std::path::PathBuf),
            _ => borrowed.clone(),
        };
    }
    match ty {
        Type::Group(group) => make_owned(&mut group.elem),
        Type::Paren(paren) => make_owned(&mut paren.elem),
        Type::Array(array) => make_owned(&mut array.elem),
        Type::Tuple(tuple) => tuple.elems.iter_mut().for_each(make_owned),
        Type::Path(path) => {
            for segment in &mut path.path.segments {
                if let PathArguments::AngleBracketed(list) = &mut segment.arguments {
                    for argument in &mut list.args {
                        if let GenericArgument::Type(ty) = argument {
                            make_owned(ty);
                        }
                    }
                }
            }
        }
        _ => {}
    }
}

/// Renames every lifetime to `'name`, so that the tokens are valid outside their function.
pub(crate) fn with_lifetimes(tokens: impl ToTokens, name: &str) -> TokenStream {
    let mut after_quote = false;
    let rename = |token| {
        let is_quote = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '\'');
        match (token, std::mem::replace(&mut after_quote, is_quote)) {
            (TokenTree::Ident(old), true) => Ident::new(name, old.span()).into(),
            (TokenTree::Group(old), _) => {
                let mut group = Group::new(old.delimiter(), with_lifetimes(old.stream(), name));
                group.set_span(old.span());
                group.into()
            }
            (token, _) => token,
        }
    };
    tokens.into_token_stream().into_iter().map(rename).collect()
}

/// How often the identifier `name` occurs.
pub(crate) fn count_ident(tokens: TokenStream, name: &str) -> usize {
    let in_token = |token| match token {
        TokenTree::Ident(ident) => usize::from(ident == name),
        TokenTree::Group(group) => count_ident(group.stream(), name),
        _ => 0,
    };
    tokens.into_iter().map(in_token).sum()
}

pub(crate) fn contains_ident(tokens: TokenStream, name: &str) -> bool {
    count_ident(tokens, name) > 0
}

/// Formats a type for messages, with conventional spacing.
pub(crate) fn format_type(ty: impl ToTokens) -> String {
    let mut text = ty.into_token_stream().to_string();
    for (spaced, tight) in [
        (" :: ", "::"),
        (":: ", "::"),
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        ("& ", "&"),
        ("::std::string::", ""),
        ("::std::vec::", ""),
        ("::std::path::", ""),
    ] {
        text = text.replace(spaced, tight);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Type {
        syn::parse_str(text).unwrap()
    }

    #[test]
    fn to_owned_type_converts_nested_borrows() {
        for (borrowed, expected) in [
            ("&str", "String"),
            ("&'a [u8]", "Vec<u8>"),
            ("Cow<'_, str>", "String"),
            ("(&str, Option<&[&str]>)", "(String, Option<Vec<String>>)"),
            ("Visit<'a>", "Visit<'static>"),
            ("u64", "u64"),
        ] {
            assert_eq!(format_type(to_owned_type(&parse(borrowed))), expected);
        }
    }

    #[test]
    fn to_nameable_accepts_elided_lifetimes_only() {
        assert!(to_nameable(&parse("Visit<'_>")).is_some());
        assert!(to_nameable(&parse("Vec<_>")).is_none());
        assert!(to_nameable(&parse("impl Serialize")).is_none());
    }
}
