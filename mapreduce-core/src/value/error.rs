//! The error that serde sees from the value codec.

use std::fmt::Display;

use crate::error::{Error, ErrorKind};

/// Why a value could not be encoded or decoded.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
#[expect(clippy::box_collection, reason = "a result then fits in registers")]
pub(crate) struct CodecError(Box<String>);

impl CodecError {
    #[cold]
    pub(super) fn new(cause: impl Display) -> Self {
        Self(Box::new(cause.to_string()))
    }

    #[cold]
    pub(super) fn into_serialize_error(self, type_name: &str) -> Error {
        let context = format_args!("cannot serialize a value of type `{type_name}`");
        Error::with_source(ErrorKind::Encoding, context, self)
    }

    #[cold]
    pub(super) fn into_deserialize_error(self, type_name: &str) -> Error {
        let context = format_args!("cannot deserialize a value of type `{type_name}`");
        Error::with_source(ErrorKind::Encoding, context, self)
    }
}

impl serde::ser::Error for CodecError {
    fn custom<T: Display>(cause: T) -> Self {
        Self::new(cause)
    }
}

impl serde::de::Error for CodecError {
    fn custom<T: Display>(cause: T) -> Self {
        Self::new(cause)
    }
}
