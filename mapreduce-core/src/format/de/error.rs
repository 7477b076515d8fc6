//! Why a record could not be deserialized.

use std::fmt::Display;

use serde::de::{self, Expected, Unexpected};

pub(crate) type Result<T, E = DecodeError> = std::result::Result<T, E>;

/// A message and its [`Cause`], boxed so that a `Result` stays small.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.0)]
pub(crate) struct DecodeError(Box<(String, Cause)>);

/// What a deserializer needs to know about an error in order to retry the record.
#[derive(Debug)]
pub(crate) enum Cause {
    Other,
    MissingField(&'static str),
    DuplicateField,
    WrongType(UnexpectedValue),
    /// A struct or tuple got too few elements.
    TooFewElements,
    /// The attempt only probed the type.
    Probed,
    /// The cell at this offset is blank, and may deserialize with this override.
    BlankCell(usize, CellOverride),
}

/// How a retry treats one cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CellOverride {
    /// As its second inferred type, or as `None` instead of `Some`.
    AlternateType,
    /// As its first inferred type again, because the alternate type failed too.
    OriginalType,
    /// Its field is omitted, and takes its default.
    Omitted,
}

/// An owned [`Unexpected`], for the values that a cell or a key can have.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum UnexpectedValue {
    Unit,
    Bool(bool),
    Integer(i128),
    FloatBits(u64),
    Text(String),
    Char,
    Sequence,
    Map,
    Other,
}

impl From<Unexpected<'_>> for UnexpectedValue {
    fn from(unexpected: Unexpected<'_>) -> Self {
        match unexpected {
            Unexpected::Unit => Self::Unit,
            Unexpected::Bool(value) => Self::Bool(value),
            Unexpected::Unsigned(value) => Self::Integer(value.into()),
            Unexpected::Signed(value) => Self::Integer(value.into()),
            Unexpected::Float(value) => Self::FloatBits(value.to_bits()),
            Unexpected::Str(text) => Self::Text(text.to_owned()),
            Unexpected::Char(_) => Self::Char,
            Unexpected::Seq => Self::Sequence,
            Unexpected::Map => Self::Map,
            _ => Self::Other,
        }
    }
}

impl DecodeError {
    #[cold]
    pub(crate) fn new(message: impl Display, cause: Cause) -> Self {
        Self(Box::new((message.to_string(), cause)))
    }

    pub(crate) fn cause(&self) -> &Cause {
        &self.0.1
    }

    /// Prefixes the message with `location`.
    #[cold]
    pub(crate) fn at(mut self, location: impl Display) -> Self {
        self.0.0 = format!("{location}: {}", self.0.0);
        self
    }

    #[cold]
    pub(crate) fn shape_mismatch() -> Self {
        de::Error::custom("the mapper requests another kind of record than its `reads` declares")
    }
}

impl de::Error for DecodeError {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message, Cause::Other)
    }

    #[cold]
    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let message = format_args!("expected {expected}, found {found}");
        Self::new(message, Cause::WrongType(found.into()))
    }

    #[cold]
    fn missing_field(name: &'static str) -> Self {
        Self::new(
            format_args!("there is no column `{name}`, and that field has no `#[serde(default)]`"),
            Cause::MissingField(name),
        )
    }

    #[cold]
    fn duplicate_field(name: &'static str) -> Self {
        let message = format_args!("more than one column matches the field `{name}`");
        Self::new(message, Cause::DuplicateField)
    }

    #[cold]
    fn invalid_length(len: usize, expected: &dyn Expected) -> Self {
        let message = format_args!("expected {expected}, found {len}");
        Self::new(message, Cause::TooFewElements)
    }
}
