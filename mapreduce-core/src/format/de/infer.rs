//! Inferring the type of a cell, for `deserialize_any`.

use serde::de::Unexpected;

use super::number;
use crate::format::json::de as json;

#[derive(Clone, Copy)]
pub(crate) enum InferredValue<'r> {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(&'r str),
    Json(&'r str),
}

impl<'r> InferredValue<'r> {
    /// Returns the most likely value of `text`, and an alternative if there is one. A quoted string
    /// is most likely text.
    pub(super) fn infer(
        text: &'r str,
        is_quoted_string: bool,
        decimal_comma: Option<bool>,
    ) -> (Self, Option<Self>) {
        let trimmed = text.trim();
        let (value, is_lossless) = match trimmed {
            "" => (Self::Null, true),
            _ if trimmed.eq_ignore_ascii_case("true") => (Self::Bool(true), true),
            _ if trimmed.eq_ignore_ascii_case("false") => (Self::Bool(false), true),
            _ if trimmed.starts_with(['[', '{']) && json::is_valid(trimmed) => {
                return (Self::Json(text), Some(Self::Text(text)));
            }
            _ => match Self::parse_number(trimmed, decimal_comma) {
                // The leading zero of `02134` would be lost, and so would the last digits of an
                // integer beyond 64 bits.
                Some(number) => {
                    let is_integer_literal = !trimmed.contains(['.', ',', 'e', 'E']);
                    let digits = trimmed.strip_prefix('-').unwrap_or(trimmed).as_bytes();
                    let is_canonical =
                        matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.' | b',', ..]);
                    (
                        number,
                        is_canonical && is_integer_literal != matches!(number, Self::Float(_)),
                    )
                }
                None => return (Self::Text(text), None),
            },
        };
        if is_lossless && !is_quoted_string {
            (value, Some(Self::Text(text)))
        } else {
            (Self::Text(text), Some(value))
        }
    }

    fn parse_number(text: &str, decimal_comma: Option<bool>) -> Option<Self> {
        let parse = |text: &str| {
            let integer = text.parse().map(Self::Unsigned);
            let integer = integer.or_else(|_| text.parse().map(Self::Signed));
            let float = || {
                text.parse()
                    .ok()
                    .filter(|&value| !number::is_overflow(value, text))
            };
            integer.ok().or_else(|| float().map(Self::Float))
        };
        match decimal_comma {
            Some(true) => parse(&number::normalize(text, decimal_comma)?),
            _ => parse(text),
        }
    }

    /// The value as serde reports it in an error.
    pub(crate) fn to_unexpected(self) -> Unexpected<'r> {
        match self {
            Self::Null => Unexpected::Unit,
            Self::Bool(value) => Unexpected::Bool(value),
            Self::Unsigned(value) => Unexpected::Unsigned(value),
            Self::Signed(value) => Unexpected::Signed(value),
            Self::Float(value) => Unexpected::Float(value),
            Self::Text(text) => Unexpected::Str(text),
            Self::Json(text) if text.trim_start().starts_with('[') => Unexpected::Seq,
            Self::Json(_) => Unexpected::Map,
        }
    }
}
