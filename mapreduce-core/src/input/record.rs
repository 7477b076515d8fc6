//! One record before it has a type, and its dispatch to the deserializer of its format.

use std::fmt;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, SeqAccess, Visitor};

use crate::batch::RecordBatch;
use crate::error::JobResult;
use crate::format::csv::de::projection::ProjectedFields;
use crate::format::csv::de::retry;
use crate::format::csv::de::row::{Row, RowRef};
use crate::format::csv::table::Table;
use crate::format::de::cell::Cell;
use crate::format::de::error::{DecodeError, Result};
use crate::format::de::{deserialize, forward};
use crate::format::document::{BYTES_TYPE_NAME, TEXT_TYPE_NAME};
use crate::format::input_batch::InputBatch;
use crate::format::json::{de as json, members};
use crate::format::layout::Layout;
#[cfg(feature = "parquet")]
use crate::format::parquet::de::cell::ColumnRow;
use crate::format::probe::FieldNames;
use crate::value;

/// One line, row, pair or file of the input, as a [`Mapper`](crate::Mapper) gets it.
///
/// The mapper's [`Reads`](crate::Reads) determines which of them it is.
#[derive(Clone, Copy)]
pub struct Record<'r> {
    batch: &'r InputBatch,
    index: usize,
}

impl InputBatch {
    #[inline]
    pub(crate) fn record(&self, index: usize) -> Record<'_> {
        Record { batch: self, index }
    }
}

impl<'r> Record<'r> {
    /// The record as a `T`, which may borrow from it. The mapper's `reads` must be
    /// [`Reads::of::<T>()`](crate::Reads::of), unless `T` is a line.
    #[inline(always)]
    pub fn parse<T: Deserialize<'r>>(self) -> JobResult<T> {
        // serde's impl for `&str` is inlined only around a deserializer as small as this one.
        if typeid::of::<T>() == typeid::of::<&str>() {
            let line = BorrowedStrDeserializer::<DecodeError>::new(self.line()?);
            return Ok(T::deserialize(line)?);
        }
        #[cfg(feature = "parquet")]
        if let Some(row) = ColumnRow::new(self.batch, self.index) {
            return Ok(row.deserialize()?);
        }
        loop {
            match T::deserialize(RecordDeserializer(self)) {
                Ok(value) => return Ok(value),
                Err(error) => self.prepare_retry(error)?,
            }
        }
    }

    /// The record as a key and a value. The mapper's `reads` must be
    /// [`Reads::pairs()`](crate::Reads::pairs) or [`Reads::pairs_of`](crate::Reads::pairs_of).
    #[inline]
    pub fn parse_pair<A: Deserialize<'r>, B: Deserialize<'r>>(self) -> JobResult<(A, B)> {
        #[cfg(feature = "parquet")]
        if let Some(row) = ColumnRow::new(self.batch, self.index) {
            return Ok(row.deserialize_pair()?);
        }
        loop {
            let pair = match (&self.batch.records, &self.batch.layout) {
                (RecordBatch::Pairs(pairs), _) => {
                    let [key, value] = pairs.get(self.index);
                    return Ok((value::codec::decode(key)?, value::codec::decode(value)?));
                }
                (_, Layout::Table(table)) => {
                    self.row(table).validate().and_then(Row::deserialize_pair)
                }
                (RecordBatch::Text(text), Layout::Json) => {
                    members::deserialize_pair(&text.arena, self.line()?)
                }
                _ => Err(DecodeError::shape_mismatch()),
            };
            match pair {
                Ok(pair) => return Ok(pair),
                Err(error) => self.prepare_retry(error)?,
            }
        }
    }

    /// The record's text as the file has it, without its line break.
    #[inline(always)]
    pub fn line(self) -> JobResult<&'r str> {
        Ok(self.as_cell()?.text()?)
    }

    /// The record's bytes as the file has them, without its line break. A record that did not come
    /// from text has none.
    #[inline(always)]
    pub fn bytes(self) -> &'r [u8] {
        self.batch.records.bytes(self.index)
    }

    /// The whole line as one cell.
    #[inline(always)]
    fn as_cell(self) -> Result<Cell<'r>> {
        match &self.batch.records {
            RecordBatch::Text(text) => Ok(Cell::verbatim(text, text.record_range(self.index))),
            _ => Err(DecodeError::custom(
                "the mapper takes a line, but this record has no text",
            )),
        }
    }

    #[inline(always)]
    fn row(self, table: &'r Table) -> RowRef<'r> {
        RowRef {
            batch: self.batch.text(),
            table,
            state: &self.batch.state,
            index: self.index,
        }
    }

    #[cold]
    fn prepare_retry(self, error: DecodeError) -> JobResult {
        match &self.batch.layout {
            Layout::Table(table) => retry::prepare_retry(self.row(table), error),
            _ => Err(error.into()),
        }
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Record(\"{}\")", self.bytes().escape_ascii())
    }
}

/// Deserializes a record of text or an encoded pair.
struct RecordDeserializer<'r>(Record<'r>);

/// Implements `$method` by calling `$format_method` of the record's format.
macro_rules! dispatch {
    ($(#[$inline:meta] $method:ident = $format_method:ident($($name:ident: $type:ty),*) $(with $row_argument:ident)?;)*) => {$(
        #[$inline]
        fn $method<V: Visitor<'r>>(self, $($name: $type,)* visitor: V) -> Result<V::Value> {
            let Self(record) = self;
            match (&record.batch.records, &record.batch.layout) {
                (_, Layout::Table(table)) => record.row(table).validate()?.$format_method($($row_argument,)? visitor),
                (RecordBatch::Text(text), Layout::Json) => {
                    let line = record.as_cell()?.text()?;
                    json::parse(&text.arena, line, |json| json.$format_method($($name,)* visitor))
                }
                (RecordBatch::Pairs(_), _) => visitor.visit_seq(TwoElements(record, 0)),
                _ => Err(DecodeError::shape_mismatch()),
            }
        }
    )*};
}

impl<'r> RecordDeserializer<'r> {
    dispatch! {
        #[inline(never)] dispatch_struct = deserialize_struct(name: &'static str, names: FieldNames) with names;
        #[inline(always)] dispatch_tuple = deserialize_tuple(len: usize) with len;
        #[inline] dispatch_seq = deserialize_seq();
    }
}

impl<'r> Deserializer<'r> for RecordDeserializer<'r> {
    type Error = DecodeError;

    forward! { self => self.0.as_cell()?; .. }

    dispatch! {
        #[inline] deserialize_any = deserialize_any();
        #[inline] deserialize_map = deserialize_map();
    }

    deserialize! { self, visitor;
        deserialize_newtype_struct(_: &str) => visitor.visit_newtype_struct(self);
        deserialize_ignored_any() deserialize_unit() deserialize_unit_struct(_: &str)
            => visitor.visit_unit();
        deserialize_option() => match (&self.0.batch.records, &self.0.batch.layout) {
            (RecordBatch::Text(_), Layout::Lines) if self.0.bytes().is_empty() => visitor.visit_none(),
            (_, Layout::Json) if self.0.bytes().trim_ascii() == b"null" => visitor.visit_none(),
            _ => visitor.visit_some(self),
        };
        deserialize_seq() => match (&self.0.batch.records, &self.0.batch.layout) {
            (RecordBatch::Text(_), Layout::Lines) => self.0.as_cell()?.visit_byte_sequence(visitor),
            _ => self.dispatch_seq(visitor),
        };
        deserialize_tuple(len: usize) => {
            if let Layout::Json = self.0.batch.layout {
                let line = self.0.as_cell()?;
                return members::deserialize_tuple(&line.batch.arena, line.text()?, len, visitor);
            }
            self.dispatch_tuple(len, visitor)
        };
        deserialize_tuple_struct(name: &str, len: usize) => match (name, &self.0.batch.layout) {
            (TEXT_TYPE_NAME | BYTES_TYPE_NAME, Layout::Document) => {
                visitor.visit_seq(TwoElements(self.0, 0))
            }
            (TEXT_TYPE_NAME | BYTES_TYPE_NAME, _) => Err(DecodeError::shape_mismatch()),
            _ => self.deserialize_tuple(len, visitor),
        };
        deserialize_struct(name: &'static str, names: FieldNames) => {
            if let Layout::Table(table) = &self.0.batch.layout
                && let Some(fields) = ProjectedFields::new(self.0.row(table), names)?
            {
                return visitor.visit_seq(fields);
            }
            self.dispatch_struct(name, names, visitor)
        };
    }
}

/// An encoded key and value, or a document's path and content; with the next element's index.
struct TwoElements<'r>(Record<'r>, usize);

impl<'r> SeqAccess<'r> for TwoElements<'r> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Self(record, element_index) = *self;
        self.1 += 1;
        let element = match (&record.batch.records, element_index) {
            (_, 2..) => return Ok(None),
            (RecordBatch::Pairs(pairs), _) => {
                let mut decoder =
                    value::decoder::Decoder::new(pairs.get(record.index)[element_index]);
                seed.deserialize(&mut decoder).map_err(DecodeError::custom)
            }
            (_, 0) => seed.deserialize(BorrowedStrDeserializer::new(record.batch.path())),
            _ => seed.deserialize(record.as_cell()?),
        };
        element.map(Some)
    }
}
