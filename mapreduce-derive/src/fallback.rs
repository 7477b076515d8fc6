//! The stub that replaces an invalid job, so that it causes no further errors and an editor can
//! still complete inside it.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item, Type};

use crate::body::check_emitted_key;
use crate::check::roles::check_emit_arguments;
use crate::errors::ErrorCollector;
use crate::model::{Declaration, JobHeader};
use crate::types;

/// Returns the annotated `item`, and the errors inside a constructor that type-checks at every call.
pub(crate) fn expand(
    declaration: &Declaration,
    item: Option<Item>,
    error: &syn::Error,
) -> TokenStream {
    let JobHeader { attrs, vis, .. } = &declaration.header;
    let constructor = declaration.header.constructor();
    let param = declaration
        .receiver
        .as_ref()
        .map(|_| quote!(_: impl ::core::marker::Sized));
    let errors = error.to_compile_error();
    let has_main = |option: &TokenStream| {
        option
            .clone()
            .into_iter()
            .next()
            .is_some_and(|name| name.to_string() == "main")
    };
    let options = &declaration.options.source;
    let main = options.iter().any(has_main).then(|| {
        quote!(
            fn main() {}
        )
    });
    let editor_statements = options
        .iter()
        .map(|option| to_statement(option, declaration));
    // The errors make the return type an error type, about which rustc reports nothing more.
    quote! {
        #item

        // This precedes the errors: an editor completes by comparing offsets in two expansions,
        // whose messages differ.
        #[allow(unexpected_cfgs)]
        const _: () = {
            #[cfg(rust_analyzer)]
            fn options() {
                // rustc parses disabled code, but not the arguments of a disabled macro call.
                macro_rules! identity { ($($token:tt)*) => { $($token)* }; }
                #(identity! { #editor_statements })*
            }
        };

        #(#attrs)*
        #vis fn #constructor(#param) -> [(); { #errors }] {
            ::core::unreachable!()
        }

        #main
    }
}

/// Turns an option into statements in which its name and its value resolve.
fn to_statement(option: &TokenStream, declaration: &Declaration) -> TokenStream {
    let mut tokens = option.clone().into_iter();
    let Some(TokenTree::Ident(name)) = tokens.next() else {
        return TokenStream::new();
    };
    let value = TokenStream::from_iter(tokens.skip(1));
    let core = declaration.options.krate();
    let value = match name.to_string().as_str() {
        _ if value.is_empty() => None,
        "types" | "input" | "params" | "state" => Some(quote!(let _: #value;)),
        _ => Some(quote!(let _ = #value;)),
    };
    quote!({ use #core::__private::option_names::#name as _; #value })
}

/// Finds the mistakes in `item` that rustc would report too, adds our errors to `errors`, and
/// replaces the offending tokens with the same errors. rustc prints identical errors once.
pub(crate) fn replace_invalid_syntax(item: &mut Item, errors: &mut ErrorCollector) {
    Replacer(errors).visit_item_mut(item);
}

struct Replacer<'a>(&'a mut ErrorCollector);

impl VisitMut for Replacer<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match check_emit_arguments(ty) {
            Err(error) if types::as_reference(ty).is_some() => {
                let tokens = error.to_compile_error();
                *ty = Type::Verbatim(quote!([(); { #tokens }]));
                self.0.push(error);
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match check_emitted_key(expr) {
            Ok(()) => visit_mut::visit_expr_mut(self, expr),
            Err(error) => {
                *expr = Expr::Verbatim(error.to_compile_error());
                self.0.push(error);
            }
        }
    }
}
