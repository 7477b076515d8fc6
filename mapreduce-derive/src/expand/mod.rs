//! From a checked [`Job`] to its constructor, which holds everything else that is generated.
//!
//! An operator whose types can all be named becomes a struct with a trait impl. Any other becomes a
//! closure with the same body, which an adapter in `mapreduce_core` wraps, so that rustc infers the
//! types.

mod about;
mod bounds;
mod call;
mod context;
mod grouping;
pub(crate) mod item;
mod mapper;
mod reducer;
mod span;

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::Type;
use syn::ext::IdentExt;

use self::span::{CodeLocation, quote_at};
use crate::check::Job;
use crate::check::pairs::InferredTypes;
use crate::model::{JobHeader, Param, Receiver};
use crate::types;
use crate::types::PairType;

pub(crate) struct Expansion<'a> {
    job: &'a Job<'a>,
    /// The macro input, whose identifiers generated items must not shadow.
    source: &'a TokenStream,
    /// The location of generated tokens that correspond to none of the user's.
    location: CodeLocation,
}

/// A mapper or reducer as generated.
struct OperatorCode {
    /// The struct and its impl; empty if the operator is a closure.
    items: TokenStream,
    /// The builder's call that adds it to the job.
    call: TokenStream,
}

/// An argument for one parameter of a user's function.
struct Argument {
    value: TokenStream,
    /// The type to give a closure's parameter that has none, if it can be named.
    default_type: Option<TokenStream>,
}

impl<'a> Expansion<'a> {
    pub(crate) fn new(job: &'a Job<'a>, source: &'a TokenStream) -> Self {
        let location = CodeLocation::new(job.options.krate());
        Self {
            job,
            source,
            location,
        }
    }

    pub(crate) fn expand_constructor_and_main(&self) -> TokenStream {
        let (constructor, main) = (
            self.expand_constructor(&self.job.header.vis),
            self.expand_main(),
        );
        quote!(#constructor #main)
    }

    /// `fn get_<name>_job()`
    fn expand_constructor(&self, vis: impl ToTokens) -> TokenStream {
        let location = &self.location;
        let (attrs, constructor) = (
            self.expand_constructor_attrs(),
            self.job.header.constructor(),
        );
        let (mapper, reducer) = (self.expand_mapper(), self.expand_reducer());
        let (map, group, finish) = (&mapper.call, self.expand_grouping_calls(), &reducer.call);
        let (context, job) = self.with_context(quote!(#map #group #finish));
        let (mapper, reducer) = (mapper.items, reducer.items);
        let expand_input_check = self.expand_input_check();
        let after = self.job.input.as_ref().map(|_| quote!(.after()));
        let metadata = self.expand_metadata_calls();
        let body =
            self.wrap_in_bounded_fn(quote!(#expand_input_check #context #job #after #metadata));
        let body = quote!(#mapper #reducer #body);
        let job_type = self.expand_job_type();
        let Some(Receiver { ty, generics }) = self.job.receiver else {
            return quote_at!(location=> #attrs #vis fn #constructor() -> #job_type { #body });
        };
        let where_clause = self.expand_where_clause().filter(|_| self.is_generic());
        let allow = where_clause
            .as_ref()
            .map(|_| quote!(#[allow(clippy::multiple_bound_locations)]));
        let signature = quote_at!(location=> #attrs #allow #vis fn #constructor #generics(data: #ty) -> #job_type #where_clause);
        let data = quote_at!(location=> ::std::sync::Arc::new(data));
        if self.job.options.main.is_none() {
            return quote_at!(location=> #signature { let data = #data; #body });
        }
        // `main` gets the parsed command line in an `Arc`, so it needs a constructor that takes one.
        let shared = self.get_shared_constructor_name();
        quote_at! {location=>
            #[allow(dead_code)]
            #signature { #shared(#data) }

            fn #shared(data: ::std::sync::Arc<#ty>) -> #job_type { #body }
        }
    }

    fn get_shared_constructor_name(&self) -> Ident {
        let name = self.job.header.name.unraw();
        self.create_unique_ident(format!("create_shared_{name}_job"), "_inner")
    }

    /// `fn main()`, if the job has that option.
    fn expand_main(&self) -> Option<TokenStream> {
        let option = self.job.options.main.as_ref()?;
        let (location, header) = (&self.location, self.job.header);
        let job = match self.job.receiver {
            None => {
                let constructor = header.constructor();
                quote!(#constructor())
            }
            Some(Receiver { ty, .. }) => {
                let shared = self.get_shared_constructor_name();
                let metadata = self.expand_metadata_calls();
                let with_params = self.expand_with_params_function(ty);
                quote_at!(location=> #with_params(|data| ::core::result::Result::Ok(#shared(data))) #metadata)
            }
        };
        let cfgs = header
            .attrs
            .iter()
            .filter(|attr| attr.path().is_ident("cfg"));
        let name = &option.name;
        Some(quote_at!(location=> #(#cfgs)* fn #name() -> ::std::process::ExitCode { #job.main() }))
    }

    /// The user's attributes, with a doc comment if they have none.
    fn expand_constructor_attrs(&self) -> TokenStream {
        let JobHeader {
            attrs, docs, name, ..
        } = self.job.header;
        let doc = format!(" The job `{}`, ready for its inputs.", name.unraw());
        let doc = docs.is_empty().then(|| quote!(#[doc = #doc]));
        quote!(#doc #(#attrs)*)
    }

    /// The builder calls that set the job's name, description and column names.
    fn expand_metadata_calls(&self) -> TokenStream {
        let header = self.job.header;
        let name = header.name.unraw().to_string();
        let about = about::expand_help_text(&header.docs).map(|text| quote!(.about(#text)));
        let columns = self.job.options.columns.as_ref().map(|columns| {
            let names = &columns.value;
            quote!(.columns([#(#names),*]))
        });
        quote!(#columns .name(#name) #about)
    }

    fn expand_job_type(&self) -> TokenStream {
        self.expand_job_type_with(|ty, _| ty.to_token_stream())
    }

    /// The constructor's return type, with each of the user's types as `write` gives it.
    fn expand_job_type_with(
        &self,
        mut write: impl FnMut(&Type, &str) -> TokenStream,
    ) -> TokenStream {
        let InferredTypes { key, value } = &self.job.reduced;
        let core = self.location.crate_path();
        let key = match key {
            Some(key) => write(key, "Key"),
            None => quote!(impl #core::Key + #core::__private::UnnamedTypeAddTypesOption),
        };
        let value = match value {
            Some(value) => write(value, "Value"),
            None => {
                quote!(impl #core::__private::Serialize + ::core::marker::Send + #core::__private::UnnamedTypeAddTypesOption)
            }
        };
        let input = self.job.input.as_ref().map(|PairType { key, value }| {
            let (key, value) = (write(key, "InputKey"), write(value, "InputValue"));
            quote!(, (#key, #value))
        });
        quote_at!(self.location=> #core::Job<#key, #value #input>)
    }

    /// Returns the items that define a struct and implement `trait_name` for it with `members`, and
    /// an expression that constructs it; `None` if the type of its side data cannot be named.
    fn expand_operator_struct(
        &self,
        trait_name: &str,
        members: &TokenStream,
    ) -> Option<(TokenStream, TokenStream)> {
        let location = &self.location;
        let fields = self.list_operator_fields()?;
        let [names, types, values] =
            [0, 1, 2].map(|index| Vec::from_iter(fields.iter().map(|field| &field[index])));
        let name =
            self.create_unique_ident(to_type_name(&self.job.header.name) + trait_name, "Inner");
        let (definition, self_type) = if fields.is_empty() {
            (quote!(#name;), quote!(#name))
        } else if self.is_generic() {
            // The field types are the parameters, so that `derive(Clone)` puts no bound on the user's.
            let params =
                Vec::from_iter((0..fields.len()).map(|index| format_ident!("Field{index}")));
            (
                quote!(#name<#(#params),*> { #(#names: #params),* }),
                quote!(#name<#(#types),*>),
            )
        } else {
            (quote!(#name { #(#names: #types),* }), quote!(#name))
        };
        let generics = self.job.receiver.map(|receiver| &receiver.generics);
        let (core, where_clause) = (location.crate_path(), self.expand_where_clause());
        let trait_name = Ident::new(trait_name, location.span());
        let items = quote_at! {location=>
            #[derive(::core::clone::Clone)]
            struct #definition

            impl #generics #core::#trait_name for #self_type #where_clause { #members }
        };
        let initializers = (!fields.is_empty()).then(|| quote!({ #(#names: #values),* }));
        Some((items, quote!(#name #initializers)))
    }

    /// Whether the job is an impl block with generic parameters.
    fn is_generic(&self) -> bool {
        self.job
            .receiver
            .is_some_and(|receiver| !receiver.generics.params.is_empty())
    }

    /// The argument for the `out` parameter of an operator that emits `types`.
    fn create_out_argument(&self, param: &Param, types: &InferredTypes) -> Argument {
        let core = self.location.crate_path();
        Argument {
            value: quote_at!(self.location.located_at(param)=> out),
            default_type: types
                .both()
                .map(|(key, value)| quote!(&mut #core::Emit<#key, #value>)),
        }
    }

    /// Hygiene does not cover the names of items, so this avoids those that the user's code has.
    fn create_unique_ident(&self, mut name: String, suffix: &str) -> Ident {
        while types::contains_ident(self.source.clone(), &name) {
            name += suffix;
        }
        Ident::new(&name, self.location.span())
    }

    /// The `out` of an adapter's closure, with as much of its type as is known.
    fn expand_out_param(&self, known: &InferredTypes) -> TokenStream {
        let core = self.location.crate_path();
        let (key, value) = (
            type_or(&known.key, quote!(_)),
            type_or(&known.value, quote!(_)),
        );
        match (&known.key, &known.value) {
            (None, None) => quote_at!(self.location=> out),
            _ => quote_at!(self.location=> out: &mut #core::Emit<#key, #value>),
        }
    }
}

fn type_or(ty: &Option<Type>, otherwise: TokenStream) -> TokenStream {
    ty.as_ref().map_or(otherwise, Type::to_token_stream)
}

fn to_type_name(name: &Ident) -> String {
    // An identifier such as `_1st` would be invalid without its underscore.
    (name.unraw().to_string())
        .trim_start_matches(|character: char| !character.is_alphabetic())
        .to_upper_camel_case()
}
