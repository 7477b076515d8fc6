//! Deserializing a row by position: a tuple or struct takes one column for each of its elements.

use serde::de::{DeserializeSeed, Deserializer, SeqAccess, Visitor};

use super::error::{DecodeError, Result};
use super::{deserialize, forward};
use crate::format::probe::FieldNames;

/// A row of any tabular format, with the index of the next column to read.
///
/// `is_last` tells that the mapper's type reads nothing after this cell.
pub(crate) trait ColumnCursor<'r>: Sized {
    type Cell: Deserializer<'r, Error = DecodeError>;

    fn column(&self) -> usize;

    /// Passes the next cell to `read` and advances. An error names the column.
    fn read_cell<T>(
        &mut self,
        is_last: bool,
        read: impl FnOnce(Self::Cell) -> Result<T>,
    ) -> Result<T>;

    /// Checks the columns for a struct. Returns whether the next cell holds the whole struct.
    fn begin_struct(&mut self, names: FieldNames) -> Result<bool>;

    #[inline(always)]
    fn read_option<V: Visitor<'r>>(&mut self, is_last: bool, visitor: V) -> Result<V::Value> {
        self.read_cell(is_last, |cell| cell.deserialize_option(visitor))
    }

    fn read_sequence<V: Visitor<'r>>(&mut self, is_last: bool, visitor: V) -> Result<V::Value> {
        self.read_cell(is_last, |cell| cell.deserialize_seq(visitor))
    }

    /// Reads the `len` fields of a struct. By default a field takes a column for each of its own
    /// elements; a format that nests has one column for each field.
    #[inline(always)]
    fn read_fields<V>(&mut self, is_last: bool, len: usize, visitor: V) -> Result<V::Value>
    where
        V: Visitor<'r>,
    {
        Positional {
            cursor: self,
            is_last,
        }
        .deserialize_tuple(len, visitor)
    }

    /// Handles the failure of the element that started at `column`. With `Ok` it takes its default.
    fn recover(&mut self, _column: usize, error: DecodeError) -> Result<()> {
        Err(error)
    }
}

/// The deserializer of a value that starts at `cursor`.
pub(crate) struct Positional<'c, C> {
    pub(crate) cursor: &'c mut C,
    /// Whether the mapper's type reads nothing after this value.
    pub(crate) is_last: bool,
}

impl<'r, C: ColumnCursor<'r>> Positional<'_, C> {
    #[inline(always)]
    fn read_cell<T>(self, read: impl FnOnce(C::Cell) -> Result<T>) -> Result<T> {
        self.cursor.read_cell(self.is_last, read)
    }
}

impl<'r, C: ColumnCursor<'r>> Deserializer<'r> for Positional<'_, C> {
    type Error = DecodeError;

    forward! { self with read_cell; .. deserialize_ignored_any() deserialize_any() deserialize_map() }

    deserialize! { self, visitor;
        deserialize_option() => self.cursor.read_option(self.is_last, visitor);
        deserialize_seq() => self.cursor.read_sequence(self.is_last, visitor);
        deserialize_newtype_struct(_: &str) => visitor.visit_newtype_struct(self);
        deserialize_unit() deserialize_unit_struct(_: &str) => visitor.visit_unit();
        deserialize_tuple_struct(_: &str, len: usize) => self.deserialize_tuple(len, visitor);
        deserialize_tuple(len: usize) => visitor.visit_seq(Elements {
            parent: self,
            remaining_len: len,
            parent_size: size_of::<V::Value>(),
        });
        deserialize_struct(name: &'static str, names: FieldNames) => {
            if self.cursor.begin_struct(names)? {
                return self.read_cell(|cell| cell.deserialize_struct(name, names, visitor));
            }
            self.cursor.read_fields(self.is_last, names.len(), visitor)
        };
    }
}

/// The elements of a tuple or struct, in consecutive columns.
struct Elements<'c, C> {
    parent: Positional<'c, C>,
    remaining_len: usize,
    /// The size of the tuple or struct. Only `()` can follow an element of the same size.
    parent_size: usize,
}

impl<'r, C: ColumnCursor<'r>> SeqAccess<'r> for Elements<'_, C> {
    type Error = DecodeError;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(remaining_len) = self.remaining_len.checked_sub(1) else {
            return Ok(None);
        };
        self.remaining_len = remaining_len;
        let cursor = &mut *self.parent.cursor;
        let fills_parent = size_of::<T::Value>() == self.parent_size;
        let is_last = self.parent.is_last && (remaining_len == 0 || fills_parent);
        let column = cursor.column();
        match seed.deserialize(Positional { cursor, is_last }) {
            Ok(value) => Ok(Some(value)),
            Err(error) => cursor.recover(column, error).map(|()| None),
        }
    }
}
