//! The spans of generated tokens.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Path;
use syn::spanned::Spanned;

/// Where the compiler should point if generated code fails to compile.
///
/// At any location, generated variables are hygienic: they neither shadow the user's nor are
/// shadowed by them. Lints also treat the code as macro-generated.
#[derive(Clone)]
pub(super) struct CodeLocation {
    span: Span,
    krate: Path,
}

/// `quote!` at a [`CodeLocation`].
macro_rules! quote_at {
    ($location:expr=> $($tokens:tt)*) => {{
        let span = $location.span();
        quote::quote_spanned!(span=> $($tokens)*)
    }};
}
pub(super) use quote_at;

impl CodeLocation {
    pub(super) fn new(krate: Path) -> Self {
        let span = Span::mixed_site();
        Self { span, krate }
    }

    /// Returns the location of the user's `tokens`.
    pub(super) fn located_at(&self, tokens: &impl ToTokens) -> Self {
        Self {
            span: self.span.located_at(tokens.span()),
            krate: self.krate.clone(),
        }
    }

    pub(super) fn span(&self) -> Span {
        self.span
    }

    /// The path of `mapreduce_core`. Only its leading `::` gets this location, so that an editor
    /// does not show the crate's documentation for the user's tokens.
    pub(super) fn crate_path(&self) -> TokenStream {
        let (colons, segments) = (
            self.relocate(self.krate.leading_colon),
            &self.krate.segments,
        );
        quote::quote!(#colons #segments)
    }

    /// Gives `tokens` this location, without changing how their names resolve.
    pub(super) fn relocate(&self, tokens: impl ToTokens) -> TokenStream {
        let moved = |mut token: TokenTree| {
            let span = token.span().located_at(self.span);
            if let TokenTree::Group(group) = &token {
                token = Group::new(group.delimiter(), self.relocate(group.stream())).into();
            }
            token.set_span(span);
            token
        };
        tokens.into_token_stream().into_iter().map(moved).collect()
    }
}
