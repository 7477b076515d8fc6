//! Constructors for the cluster runner's errors.

use std::fmt::Display;

use crate::error::{Error, ErrorKind, Result};

pub(super) fn cluster_error(message: impl Display) -> Error {
    Error::new(ErrorKind::Cluster, message)
}

pub(super) fn usage_error(message: impl Display) -> Error {
    Error::new(ErrorKind::Usage, message)
}

pub(super) trait Context<T> {
    /// Converts an error to [`ErrorKind::Cluster`], displayed as `{context}: {cause}`.
    fn context(self, context: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error + Send + Sync + 'static> Context<T> for Result<T, E> {
    #[inline]
    fn context(self, context: impl Display) -> Result<T> {
        self.map_err(|cause| Error::with_source(ErrorKind::Cluster, context, cause))
    }
}
