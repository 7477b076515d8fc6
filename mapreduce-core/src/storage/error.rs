//! Conversion of I/O errors into job errors that name the file.
//!
//! An [`Error`] that was wrapped in an [`io::Error`], to pass through `Read` or `Write`, is
//! returned unchanged.

use std::fmt::Display;
use std::io;

use crate::error::{Error, ErrorKind};

pub(crate) fn read_error(path: impl Display, cause: io::Error) -> Error {
    add_context(ErrorKind::Input, format_args!("cannot read {path}"), cause)
}

pub(crate) fn write_error(path: impl Display, cause: io::Error) -> Error {
    add_context(
        ErrorKind::Output,
        format_args!("cannot write to {path}"),
        cause,
    )
}

pub(super) fn add_context(kind: ErrorKind, context: impl Display, cause: io::Error) -> Error {
    (cause.downcast()).unwrap_or_else(|cause| Error::with_source(kind, context, cause))
}
