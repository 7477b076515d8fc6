//! `#[derive(Combine)]`: an impl of `Summable` that applies each field's combiner, and the inherent
//! function `combine` that calls it. A struct thus has the overflow checks of `combine::sum`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Field, Fields, Ident, Path, Result, parse_quote};

use crate::errors::{ErrorCollector, fail};
use crate::key::hygienic_ident;

const CHOICES: &str = "`sum`, `min`, `max`, `merge` or `with = path`";

enum FieldCombiner {
    Sum,
    /// A function of the `combine` module, and the trait that it requires of the field's type.
    BuiltIn(Ident, TokenStream),
    With(syn::Expr),
}

/// An invalid declaration still gets its impls, so that one mistake is one error.
pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = ErrorCollector::default();
    let mut core: Path = parse_quote!(::mapreduce_core);
    errors.record_error(parse_options(&input.attrs, |option| {
        if !option.path.is_ident("crate") {
            return Err(
                option.error("a struct takes only `crate = path`; put a combiner on each field")
            );
        }
        core = option.value()?.parse()?;
        Ok(())
    }));
    let name = &input.ident;
    let fields = if let Data::Struct(data) = &input.data {
        &data.fields
    } else {
        let message = format!(
            "only a struct can derive `Combine`: write a function `fn(into: &mut {name}, value: {name})`"
        );
        errors.add_spanned(name, message);
        &Fields::Unit
    };
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let message =
            "a combined value owns its data: remove the lifetime, and write `String` for `&str`";
        errors.add_spanned(lifetime, message);
    }

    let [other, carries] = ["other", "carries"].map(hygienic_ident);
    let summable = quote!(#core::combine::Summable);
    let mut generics = input.generics.clone();
    let is_generic = generics.type_params().next().is_some();
    let bounds = &mut generics.make_where_clause().predicates;
    if !input.generics.params.is_empty() {
        bounds.push(parse_quote!(Self: 'static));
    }
    let mut checked_steps = Vec::new();
    let mut wrapping_steps = Vec::new();
    let mut overflow_checks = Vec::new();
    for (field, member) in fields.iter().zip(fields.members()) {
        let Some(combiner) = errors.record_error(parse_field(field)) else {
            continue;
        };
        let ty = &field.ty;
        let arguments = quote!(&mut self.#member, #other.#member);
        let (step, bound) = match &combiner {
            FieldCombiner::Sum => {
                let function = quote!(<#ty as #summable>);
                overflow_checks
                    .push(quote!(#function::find_signed_overflow(&self.#member, &#other.#member)));
                wrapping_steps.push(quote!(#function::add_wrapping(#arguments, #carries)?;));
                (
                    quote!(#function::accumulate(#arguments)?;),
                    Some(&quote!(Summable)),
                )
            }
            FieldCombiner::BuiltIn(function, bound) => (
                quote!(#core::combine::#function::<#ty>(#arguments);),
                Some(bound),
            ),
            FieldCombiner::With(function) => {
                let call = quote_spanned!(function.span()=> __private::combine_field(#arguments, #function));
                (quote!(#core::#call?;), None)
            }
        };
        if let Some(bound) = bound.filter(|_| is_generic) {
            bounds.push(parse_quote!(#ty: #core::combine::#bound));
        }
        if !matches!(combiner, FieldCombiner::Sum) {
            wrapping_steps.push(step.clone());
        }
        checked_steps.push(step);
    }

    let errors = errors.finish().err().map(syn::Error::into_compile_error);
    let visibility = &input.vis;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #errors

        impl #parameters #name #arguments #bounds {
            /// Folds `other` into `self`, field by field.
            ///
            /// # Errors
            /// A sum does not fit, or a field's combiner fails.
            #[inline]
            #visibility fn combine(&mut self, #other: Self) -> #core::JobResult {
                #core::__private::sum_as(self, #other, Self::combine)
            }
        }

        #[automatically_derived]
        impl #parameters #summable for #name #arguments #bounds {
            #[inline]
            fn accumulate(&mut self, #other: Self) -> #core::JobResult {
                #(#checked_steps)*
                ::core::result::Result::Ok(())
            }

            #[inline]
            fn find_signed_overflow(&self, #other: &Self) -> ::core::option::Option<&'static ::core::primitive::str> {
                ::core::option::Option::None #(.or(#overflow_checks))*
            }

            fn add_wrapping(&mut self, #other: Self, #carries: &mut #core::__private::Carries) -> #core::JobResult {
                #(#wrapping_steps)*
                ::core::result::Result::Ok(())
            }
        }
    }
}

fn parse_options(
    attrs: &[Attribute],
    mut parse: impl FnMut(ParseNestedMeta<'_>) -> Result<()>,
) -> Result<()> {
    let mut attrs = attrs.iter().filter(|attr| attr.path().is_ident("combine"));
    attrs.try_for_each(|attr| attr.parse_nested_meta(&mut parse))
}

fn parse_field(field: &Field) -> Result<FieldCombiner> {
    let mut combiner = None;
    parse_options(&field.attrs, |option| {
        let path = &option.path;
        if combiner.is_some() {
            return fail(
                path,
                "a field takes one combiner: add a field for each measure",
            );
        }
        let name = path.get_ident().map(Ident::to_string).unwrap_or_default();
        let to_built_in = |bound| FieldCombiner::BuiltIn(Ident::new(&name, path.span()), bound);
        combiner = Some(match name.as_str() {
            "sum" => FieldCombiner::Sum,
            "min" | "max" => to_built_in(quote!(Ranked)),
            "merge" => to_built_in(quote!(Merge)),
            "with" => match option.value().and_then(syn::parse::ParseBuffer::parse) {
                Ok(syn::Expr::Lit(_)) | Err(_) => {
                    return fail(
                        path,
                        "write `with = path`, with a function's name and no quotes",
                    );
                }
                Ok(function) => FieldCombiner::With(function),
            },
            "mean" | "avg" | "average" => {
                return fail(
                    path,
                    "a mean of partial means is wrong: write `sum`, and make the field a `combine::Mean`",
                );
            }
            "count" => return fail(path, "to count, write `sum` and emit 1 in this field"),
            _ => return fail(path, format!("unknown combiner: write {CHOICES}")),
        });
        Ok(())
    })?;
    combiner.ok_or_else(|| {
        let span = field.ident.as_ref().map_or(field.ty.span(), Ident::span);
        syn::Error::new(
            span,
            format!("this field has no combiner: add `#[combine(..)]` with {CHOICES}"),
        )
    })
}
