//! Writes rows as CSV (RFC 4180), with LF as the line terminator.

use serde::Serialize;

use crate::format::json::value_ser;
use crate::format::ser::columns::{ColumnCache, Columns, Signature};
use crate::format::ser::flatten;
use crate::format::ser::flatten::{CellWriter, PathSegment};
use crate::format::ser::{
    Integer, SerializeError, SerializeResult, UTF_8_BOM, write_float, write_integer,
};
use crate::util::buffer::ByteBuf;

/// Writes a row, and makes its columns the current ones of `column_cache`.
pub(crate) fn write(
    out: &mut ByteBuf,
    column_cache: &mut ColumnCache,
    key: &impl Serialize,
    value: &impl Serialize,
) -> SerializeResult {
    let start = out.len();
    let mut row = CsvRowWriter {
        out,
        signature: Signature::default(),
        is_in_key: true,
    };
    flatten::write_record(&mut row, key, value)?;
    column_cache.select::<true>(row.signature, key, value)?;
    end_row(out, start);
    let text = &out.as_slice()[start..out.len() - 1];
    if text.strip_prefix(UTF_8_BOM).unwrap_or(text)
        == column_cache.current().joined_names.as_bytes()
    {
        quote_first_cell(out, start);
    }
    Ok(())
}

/// Distinguishes the row at `start` from a repeated header, which readers skip. A row of one cell
/// is never taken for one.
#[cold]
fn quote_first_cell(out: &mut ByteBuf, start: usize) {
    if let Some(length) = memchr::memchr(b',', &out.as_slice()[start..]) {
        let rest = out.as_slice()[start + length..].to_vec();
        out.truncate(start + length);
        quote_from(out, start);
        out.extend(&rest);
    }
}

pub(super) fn encode_header(columns: &Columns) -> Vec<u8> {
    let mut out = ByteBuf::default();
    for name in columns.names() {
        write_text(&mut out, name.as_bytes());
        out.push(b',');
    }
    end_row(&mut out, 0);
    out.as_slice().to_vec()
}

/// Replaces the comma after the last cell with a line break.
#[inline]
fn end_row(out: &mut ByteBuf, start: usize) {
    out.truncate(start.max(out.len().saturating_sub(1)));
    out.push(b'\n');
}

struct CsvRowWriter<'a> {
    out: &'a mut ByteBuf,
    signature: Signature,
    is_in_key: bool,
}

impl CellWriter for CsvRowWriter<'_> {
    const FLATTENS_FIELDS: bool = true;

    #[inline]
    fn write_text(&mut self, text: &str) -> SerializeResult {
        write_text(self.out, text.as_bytes());
        self.write_none()
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> SerializeResult {
        // Bytes in a key are a `Vec<u8>`, which is deserialized as a sequence.
        if self.is_in_key {
            return self.write_nested(bytes);
        }
        self.write_text(str::from_utf8(bytes).map_err(|_| {
            SerializeError::new(
                "it has bytes that are not UTF-8; tsv, jsonl or parquet can hold them",
            )
        })?)
    }

    #[inline]
    fn write_bool(&mut self, value: bool) -> SerializeResult {
        self.write_text(if value { "true" } else { "false" })
    }

    #[inline]
    fn write_integer(&mut self, value: impl Integer) -> SerializeResult {
        write_integer(self.out, value);
        self.write_none()
    }

    #[inline]
    fn write_float(&mut self, value: impl zmij::Float) -> SerializeResult {
        write_float(self.out, value);
        self.write_none()
    }

    #[inline]
    fn write_none(&mut self) -> SerializeResult {
        self.signature.cell();
        self.out.push(b',');
        Ok(())
    }

    fn write_nested<T: Serialize + ?Sized>(&mut self, value: &T) -> SerializeResult {
        let start = self.out.len();
        value_ser::write(self.out, value)?;
        if needs_quotes(&self.out.as_slice()[start..]) {
            quote_from(self.out, start);
        }
        self.write_none()
    }

    #[inline]
    fn enter(&mut self, segment: PathSegment) {
        self.is_in_key &= !matches!(segment, PathSegment::Value);
        self.signature.enter(segment);
    }

    #[inline]
    fn leave(&mut self) {
        self.signature.leave();
    }
}

fn write_text(out: &mut ByteBuf, text: &[u8]) {
    let start = out.len();
    out.extend(text);
    if needs_quotes(text) {
        quote_from(out, start);
    }
}

/// Quotes also distinguish the empty string from `None`, and preserve leading and trailing spaces.
#[inline]
fn needs_quotes(text: &[u8]) -> bool {
    let (Some(&first), Some(&last)) = (text.first(), text.last()) else {
        return true;
    };
    let is_special = |byte: u8| (byte == b',') | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
    first.min(last) <= b' '
        || text
            .iter()
            .fold(false, |found, &byte| found | is_special(byte))
}

/// Quotes `out[start..]` in place, doubling each quote in it.
fn quote_from(out: &mut ByteBuf, start: usize) {
    let mut end = out.len();
    let quote_count = 2 + memchr::memchr_iter(b'"', &out.as_slice()[start..]).count();
    out.spare_capacity_mut(quote_count).fill(b'"');
    out.advance(quote_count);
    let bytes = out.as_mut_slice();
    // The text moves back to front, one segment between quotes at a time.
    for shift in (1..quote_count).rev() {
        let quote = memchr::memrchr(b'"', &bytes[start..end]).map(|offset| start + offset);
        let segment_start = quote.unwrap_or(start);
        bytes.copy_within(segment_start..end, segment_start + shift);
        bytes[segment_start + shift - 1] = b'"';
        end = segment_start;
    }
}
