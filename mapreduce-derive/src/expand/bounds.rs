//! Reports an invalid key or value type once, instead of at every use.
//!
//! Every generated item assumes the bounds on the user's types in a `where` clause. The
//! constructor's body moves into an inner function with the same clause, so only the call of that
//! function must prove them. An unused `for<'_>` binder keeps rustc from checking a clause where it
//! is declared.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Type;

use super::Expansion;
use super::span::quote_at;
use crate::check::Job;
use crate::model::Receiver;
use crate::types;

impl Expansion<'_> {
    /// Each user-defined type, with the predicate that it must satisfy.
    pub(super) fn collect_bounds(&self) -> Vec<(&Type, TokenStream)> {
        let Job {
            options,
            mapped,
            reduced,
            ..
        } = self.job;
        let core = self.location.crate_path();
        let (key, send) = (quote!(#core::Key), quote!(::core::marker::Send));
        let result = quote!(#core::__private::Serialize + #send);
        let shuffled = options.map_only.is_none().then(|| quote!(#core::Value));
        let state = options.state.as_ref().map(|state| &state.value);

        let receiver = self.job.receiver.map(|receiver| &receiver.ty);
        let shared = quote!(#send + ::core::marker::Sync + 'static);

        let mut bounds = Vec::new();
        let mut seen = Vec::new();
        for (ty, kind, bound) in [
            (mapped.key.as_ref(), "key", &key),
            (reduced.key.as_ref(), "key", &key),
            (
                mapped.value.as_ref(),
                "value",
                shuffled.as_ref().unwrap_or(&result),
            ),
            (reduced.value.as_ref(), "value", &result),
            (state, "state", &send),
            (receiver, "receiver", &shared),
        ] {
            let Some(ty) = ty.filter(|ty| !types::is_standard(ty)) else {
                continue;
            };
            if !seen.contains(&(types::format_type(ty), kind)) {
                seen.push((types::format_type(ty), kind));
                let location = self.location.located_at(ty);
                let bound = location.relocate(bound);
                bounds.push((ty, quote_at!(location=> for<'assumed> #ty: #bound)));
            }
        }
        bounds
    }

    pub(super) fn expand_where_clause(&self) -> Option<TokenStream> {
        let generics = self.job.receiver.map(|receiver| &receiver.generics);
        let declared = generics.and_then(|generics| generics.where_clause.as_ref());
        let declared = declared.iter().flat_map(|clause| &clause.predicates);
        let predicates: Vec<_> = (declared.map(ToTokens::to_token_stream))
            .chain(self.collect_bounds().into_iter().map(|bound| bound.1))
            .collect();
        (!predicates.is_empty()).then(|| quote!(where #(#predicates),*))
    }

    pub(super) fn wrap_in_bounded_fn(&self, body: TokenStream) -> TokenStream {
        let error_tokens = match self.collect_bounds()[..] {
            // A generic constructor has the bounds in its own `where` clause.
            _ if self.is_generic() => return body,
            [] => return body,
            [(only, _)] => only.to_token_stream(),
            _ => self.job.header.name.to_token_stream(),
        };
        let location = self.location.located_at(&error_tokens);
        let name = location.relocate(self.create_unique_ident("build".to_owned(), "_inner"));
        let argument = self.job.receiver.map(|_| quote_at!(location=> data));
        let param = self
            .job
            .receiver
            .map(|Receiver { ty, .. }| quote_at!(location=> data: ::std::sync::Arc<#ty>));
        let (job_type, where_clause) = (self.expand_job_type(), self.expand_where_clause());
        quote_at!(location=> fn #name(#param) -> #job_type #where_clause { #body } #name(#argument))
    }
}
