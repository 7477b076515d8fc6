//! One cell, or one line, as one value. A compound value is JSON.

use std::ops::Range;
use std::str::FromStr;

use serde::de::value::{BorrowedStrDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Error, Visitor};

use super::digits::{parse_digits, parse_signed_digits};
use super::error::{Cause, CellOverride, DecodeError, Result};
use super::infer::InferredValue;
use super::{deserialize, forward, number, value_is};
use crate::batch::bad_record::excerpt;
use crate::batch::text::{CellOptions, TextBatch};
use crate::format::json::de::{self as json, JsonDeserializer};
use crate::format::probe::FieldNames;

/// Two words, so that it is passed in registers. With a third, stalls on copying it through the
/// stack took over half of the time of a row.
#[derive(Clone, Copy)]
pub(crate) struct Cell<'r> {
    pub(crate) batch: &'r TextBatch,
    pub(crate) span: CellSpan,
}

/// A cell's start and end offsets, inside any quotes, and a flag in the top bit of each.
#[derive(Clone, Copy, Default)]
pub(crate) struct CellSpan(u64);

const QUOTED: u64 = 1 << 63;
/// Set by a retry with [`CellOverride::AlternateType`].
const ALTERNATE_TYPE: u64 = 1 << 31;

impl CellSpan {
    #[inline(always)]
    pub(crate) fn new(start: u32, end: u32) -> Self {
        Self(u64::from(start) | u64::from(end) << 32)
    }

    #[inline(always)]
    pub(crate) fn range(self) -> Range<usize> {
        (self.0 & !ALTERNATE_TYPE) as u32 as usize..((self.0 & !QUOTED) >> 32) as usize
    }
}

impl<'r> Cell<'r> {
    /// The bytes of `range`, with no unquoting or trimming.
    #[inline(always)]
    pub(crate) fn verbatim(batch: &'r TextBatch, range: Range<usize>) -> Self {
        let span = CellSpan::new(range.start as u32, range.end as u32);
        Self { batch, span }
    }

    /// The cell in `range`, which lies between two delimiters.
    #[inline(always)]
    pub(crate) fn new(batch: &'r TextBatch, range: Range<usize>) -> Self {
        let cell = Self::verbatim(batch, range.clone());
        if batch.has_verbatim_cells {
            return cell;
        }
        match batch.buffer.validated().as_bytes().get(range) {
            Some([b'"', .., b'"']) if batch.options.quotes => cell.strip_quotes(),
            Some([first, ..]) if *first != b'"' && !batch.options.padded => cell,
            _ => cell.strip_padding_and_quotes(),
        }
    }

    #[inline(always)]
    fn strip_quotes(self) -> Self {
        let span = CellSpan((self.span.0 + 1 - (1 << 32)) | QUOTED);
        Self { span, ..self }
    }

    #[inline(never)]
    fn strip_padding_and_quotes(self) -> Self {
        let CellOptions { quotes, padded, .. } = self.batch.options;
        let mut raw = self.raw();
        let mut start = self.offset();
        if padded || quotes && raw.starts_with(b"\"") {
            while let [b' ', rest @ ..] = raw {
                raw = rest;
                start += 1;
            }
            while let [rest @ .., b' '] = raw {
                raw = rest;
            }
        }
        let cell = Self::verbatim(self.batch, start..start + raw.len());
        match raw {
            [b'"', .., b'"'] if quotes => cell.strip_quotes(),
            _ => cell,
        }
    }

    pub(crate) fn with_alternate_type(mut self) -> Self {
        self.span.0 |= ALTERNATE_TYPE;
        self
    }

    fn has_alternate_type(self) -> bool {
        self.span.0 & ALTERNATE_TYPE != 0
    }

    /// The start in the batch's text, which identifies the cell.
    #[inline(always)]
    pub(crate) fn offset(self) -> usize {
        self.span.range().start
    }

    #[inline(always)]
    fn is_quoted(self) -> bool {
        self.span.0 & QUOTED != 0
    }

    /// Whether its quotes mark it as a string, which they do not if the file quotes every cell.
    fn is_quoted_string(self) -> bool {
        self.is_quoted() && !self.batch.options.quotes_all_cells
    }

    /// The bytes as they are stored, with any doubled quotes.
    #[inline(always)]
    pub(crate) fn raw(self) -> &'r [u8] {
        let bytes = self.batch.buffer.bytes();
        bytes.get(self.span.range()).unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn text(self) -> Result<&'r str> {
        match self.batch.buffer.validated().get(self.span.range()) {
            Some(text) if !(self.is_quoted() && self.batch.index.has_escapes) => Ok(text),
            _ => self.validate_and_unescape(),
        }
    }

    #[inline(never)]
    fn validate_and_unescape(self) -> Result<&'r str> {
        match simdutf8::basic::from_utf8(self.raw()) {
            Ok(text) if self.is_quoted() => Ok(unescape(self.batch, text)),
            Ok(text) => Ok(text),
            Err(_) => Err(self.encoding_error()),
        }
    }

    #[cold]
    fn encoding_error(self) -> DecodeError {
        let encoding = self.batch.options.transcoded_from;
        DecodeError::custom(format_args!(
            "invalid {} after {} bytes; pass the file's `--encoding`, such as windows-1252 \
             (a compressed file is recognized only by its extension)",
            encoding.map_or("UTF-8", |encoding| encoding.name()),
            str::from_utf8(self.raw()).map_or_else(|error| error.valid_up_to(), str::len),
        ))
    }

    #[inline(always)]
    fn bytes(self) -> Result<&'r [u8]> {
        let is_verbatim = !self.is_quoted() && self.batch.options.transcoded_from.is_none();
        match self.batch.buffer.bytes().get(self.span.range()) {
            Some(bytes) if is_verbatim => Ok(bytes),
            _ => self.validate_and_unescape().map(str::as_bytes),
        }
    }

    #[inline(always)]
    fn parse_integer<T: FromStr + TryFrom<i64>>(self, is_signed: bool) -> Result<T> {
        let bytes = self.batch.buffer.validated().as_bytes();
        let Range { start, end } = self.span.range();
        let integer = if is_signed {
            parse_signed_digits(bytes, start, end)
        } else {
            parse_digits(bytes, start, end)
        };
        match integer.and_then(|integer| integer.try_into().ok()) {
            Some(integer) => Ok(integer),
            None => self.parse_with(number::parse),
        }
    }

    #[inline(never)]
    fn parse_with<T>(self, parse: impl Fn(&str, Option<bool>) -> Result<T>) -> Result<T> {
        parse(self.text()?, self.batch.options.decimal_comma)
    }

    #[inline(never)]
    fn parse_json<T>(
        self,
        read: impl FnOnce(JsonDeserializer<'_, 'r>) -> serde_json::Result<T>,
    ) -> Result<T> {
        json::parse(&self.batch.arena, self.text()?, read)
    }

    pub(crate) fn visit_byte_sequence<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(SeqDeserializer::new(self.bytes()?.iter().copied()))
    }

    /// Returns its most likely value, and an alternative if there is one.
    pub(crate) fn infer(self) -> Result<(InferredValue<'r>, Option<InferredValue<'r>>)> {
        let decimal_comma = self.batch.options.decimal_comma;
        Ok(InferredValue::infer(
            self.text()?,
            self.is_quoted_string(),
            decimal_comma,
        ))
    }

    /// Whether its field, which failed with `error`, should be omitted so that it takes its default.
    pub(crate) fn may_be_omitted(self, error: &DecodeError) -> bool {
        self.span.range().is_empty()
            && !matches!(error.cause(), Cause::BlankCell(..) | Cause::TooFewElements)
    }

    /// Whether an `Option` reads it as `None`.
    #[inline(always)]
    pub(crate) fn is_none(self) -> bool {
        match self.raw() {
            [] => !self.is_quoted_string() || self.has_alternate_type(),
            [b' ', ..] => self.is_blank() && self.has_alternate_type(),
            _ => false,
        }
    }

    pub(crate) fn is_blank(self) -> bool {
        self.raw().trim_ascii().is_empty()
    }

    /// Requests a retry as `None` for a blank cell that failed as `Some`.
    #[cold]
    fn retry_as_none(self, error: DecodeError) -> DecodeError {
        if !self.is_blank() {
            return error;
        }
        let cause = Cause::BlankCell(self.offset(), CellOverride::AlternateType);
        DecodeError::new(error, cause)
    }
}

/// Replaces each doubled quote with one, in the batch's arena.
#[inline]
fn unescape<'r>(batch: &'r TextBatch, text: &'r str) -> &'r str {
    if memchr::memchr(b'"', text.as_bytes()).is_none() {
        return text;
    }
    let mut unescaped = bumpalo::collections::String::with_capacity_in(text.len(), &batch.arena);
    let mut rest = text;
    while let Some(offset) = memchr::memchr(b'"', rest.as_bytes()) {
        unescaped.push_str(&rest[..=offset]);
        rest = rest.get(offset + 2..).unwrap_or_default();
    }
    unescaped.push_str(rest);
    unescaped.into_bump_str()
}

impl<'r> Deserializer<'r> for Cell<'r> {
    type Error = DecodeError;

    forward! { self with parse_json;
        deserialize_map() deserialize_struct(name: &'static str, names: FieldNames)
        deserialize_tuple(len: usize) deserialize_tuple_struct(name: &'static str, len: usize)
    }

    deserialize! { self, visitor;
        deserialize_i8() => visitor.visit_i8(self.parse_integer(true)?);
        deserialize_i16() => visitor.visit_i16(self.parse_integer(true)?);
        deserialize_i32() => visitor.visit_i32(self.parse_integer(true)?);
        deserialize_i64() => visitor.visit_i64(self.parse_integer(true)?);
        deserialize_i128() => visitor.visit_i128(self.parse_integer(true)?);
        deserialize_u8() => visitor.visit_u8(self.parse_integer(false)?);
        deserialize_u16() => visitor.visit_u16(self.parse_integer(false)?);
        deserialize_u32() => visitor.visit_u32(self.parse_integer(false)?);
        deserialize_u64() => visitor.visit_u64(self.parse_integer(false)?);
        deserialize_u128() => visitor.visit_u128(self.parse_integer(false)?);
        deserialize_f32() => visitor.visit_f32(self.parse_with(number::parse_float)?);
        deserialize_f64() => visitor.visit_f64(self.parse_with(number::parse_float)?);
        deserialize_bool() => visitor.visit_bool(parse_bool(self.raw())?);
        deserialize_str() deserialize_string() deserialize_char() deserialize_identifier()
            => visitor.visit_borrowed_str(self.text()?);
        deserialize_bytes() deserialize_byte_buf() => visitor.visit_borrowed_bytes(self.bytes()?);
        deserialize_newtype_struct(_: &str) => visitor.visit_newtype_struct(self);
        deserialize_unit() deserialize_unit_struct(_: &str) deserialize_ignored_any()
            => visitor.visit_unit();
        deserialize_option() => {
            if self.is_none() {
                return visitor.visit_none();
            }
            visitor.visit_some(self).map_err(|error| self.retry_as_none(error))
        };
    }

    fn deserialize_seq<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let is_json_array = |text: &str| text.starts_with('[') && json::is_valid(text);
        if value_is::<V, Vec<u8>>() && !self.text().is_ok_and(is_json_array) {
            return self.visit_byte_sequence(visitor);
        }
        self.parse_json(|json| json.deserialize_seq(visitor))
    }

    fn deserialize_enum<V: Visitor<'r>>(
        self,
        name: &'static str,
        variants: FieldNames,
        visitor: V,
    ) -> Result<V::Value> {
        let text = self.text()?;
        let exact_match = variants.iter().find(|variant| **variant == text);
        let matches_ignoring_case = |variant: &&&str| variant.eq_ignore_ascii_case(text.trim());
        match exact_match.or_else(|| variants.iter().find(matches_ignoring_case)) {
            None if text.starts_with(['{', '"']) => {
                self.parse_json(|json| json.deserialize_enum(name, variants, visitor))
            }
            variant => visitor.visit_enum(BorrowedStrDeserializer::new(variant.unwrap_or(&text))),
        }
    }

    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let text = self.text()?;
        // A job writes a `Value` as JSON. Inference covers all of that but strings and null.
        let is_json_value = self.batch.options.has_json_values
            && value_is::<V, serde_json::Value>()
            && (text == "null" || text.starts_with('"') && json::is_valid(text));
        let value = match self.infer()? {
            _ if is_json_value => InferredValue::Json(text),
            (_, Some(alternative)) if self.has_alternate_type() => alternative,
            (value, _) => value,
        };
        match value {
            InferredValue::Null => visitor.visit_unit(),
            InferredValue::Bool(value) => visitor.visit_bool(value),
            InferredValue::Unsigned(value) => visitor.visit_u64(value),
            InferredValue::Signed(value) => visitor.visit_i64(value),
            InferredValue::Float(value) => visitor.visit_f64(value),
            InferredValue::Text(text) => visitor.visit_borrowed_str(text),
            InferredValue::Json(_) => self.parse_json(|json| json.deserialize_any(visitor)),
        }
    }
}

fn parse_bool(text: &[u8]) -> Result<bool> {
    let matches = |word: &&str| word.as_bytes().eq_ignore_ascii_case(text.trim_ascii());
    if ["true", "1", "yes", "t", "y"].iter().any(matches) {
        Ok(true)
    } else if ["false", "0", "no", "f", "n"].iter().any(matches) {
        Ok(false)
    } else {
        let text = excerpt(text, 40);
        Err(DecodeError::custom(format_args!(
            "expected true or false, found `{text}`"
        )))
    }
}
