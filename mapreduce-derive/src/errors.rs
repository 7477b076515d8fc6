//! Collects errors, so that one compilation reports all of them.

use std::fmt::Display;

use quote::ToTokens;

#[derive(Default)]
pub(crate) struct ErrorCollector(Option<syn::Error>);

impl ErrorCollector {
    /// Adds an error that spans `tokens`, which should be as few as possible.
    pub(crate) fn add_spanned(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.push(syn::Error::new_spanned(tokens, message));
    }

    pub(crate) fn push(&mut self, error: syn::Error) {
        match &mut self.0 {
            Some(earlier) => earlier.combine(error),
            None => self.0 = Some(error),
        }
    }

    /// The value, or else `None` with the error recorded.
    pub(crate) fn record_error<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    pub(crate) fn finish(self) -> syn::Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}

/// Fails with an error on `tokens`.
pub(crate) fn fail<T>(tokens: impl ToTokens, message: impl Display) -> syn::Result<T> {
    Err(syn::Error::new_spanned(tokens, message))
}
