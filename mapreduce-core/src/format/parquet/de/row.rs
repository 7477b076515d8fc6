//! The deserializer of a whole row, which selects the cell for each field or element.

use std::marker::PhantomData;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use super::cell::{CellDeserializer, ColumnRow};
use crate::batch::columns::ColumnValues;
use crate::format::binding::{self, FieldReader, format_names};
use crate::format::de::error::{DecodeError, Result};
use crate::format::de::positional::{ColumnCursor, Positional};
use crate::format::probe::FieldNames;

pub(super) struct RowDeserializer<'a, 'r> {
    row: &'a ColumnRow<'a, 'r>,
    next_column: usize,
}

impl<'a, 'r> RowDeserializer<'a, 'r> {
    #[inline(always)]
    pub(super) fn new(row: &'a ColumnRow<'a, 'r>) -> Self {
        Self {
            row,
            next_column: 0,
        }
    }

    #[inline]
    pub(super) fn deserialize_pair<K: Deserialize<'r>, V: Deserialize<'r>>(
        &mut self,
    ) -> Result<(K, V)> {
        let key = K::deserialize(self.as_positional())?;
        let value = V::deserialize(self.as_positional())?;
        if self.peek_cell().is_some() && size_of::<V>() > 0 {
            return Err(self.column_count_error("fewer"));
        }
        Ok((key, value))
    }

    #[inline(always)]
    fn as_positional(&mut self) -> Positional<'_, Self> {
        Positional {
            cursor: self,
            is_last: false,
        }
    }

    #[inline(always)]
    fn peek_cell(&self) -> Option<CellDeserializer<'a, 'r>> {
        Some(CellDeserializer {
            column: self.row.batch.columns.get(self.next_column)?,
            index: self.row.index,
            row: self.row,
        })
    }

    /// Advances past the next cell if it is an omitted null, and returns whether it was.
    #[inline(always)]
    fn skip_omitted(&mut self) -> bool {
        let is_omitted = self.peek_cell().is_some_and(CellDeserializer::is_omitted);
        self.next_column += usize::from(is_omitted);
        is_omitted
    }

    #[cold]
    fn add_column_name(&self, error: DecodeError) -> DecodeError {
        let name = &self.row.layout.keys[self.next_column - 1];
        error.at(format_args!("column `{name}`"))
    }

    #[cold]
    fn column_count_error(&self, comparison: &str) -> DecodeError {
        let header = format_names(&self.row.layout.header);
        DecodeError::custom(format_args!(
            "the mapper takes {comparison} columns than {header}"
        ))
    }
}

impl<'a, 'r> ColumnCursor<'r> for RowDeserializer<'a, 'r> {
    type Cell = CellDeserializer<'a, 'r>;

    #[inline(always)]
    fn column(&self) -> usize {
        self.next_column
    }

    #[inline(always)]
    fn read_cell<T>(&mut self, _: bool, read: impl FnOnce(Self::Cell) -> Result<T>) -> Result<T> {
        let Some(cell) = self.peek_cell() else {
            return Err(self.column_count_error("more"));
        };
        self.next_column += 1;
        read(cell).map_err(|error| self.add_column_name(error))
    }

    fn begin_struct(&mut self, names: FieldNames) -> Result<bool> {
        // This crate writes a column for each field, and other writers may write one `STRUCT`.
        if let Some(cell) = self.peek_cell()
            && let ColumnValues::Struct(..) = cell.column.values
            && let column_name = &self.row.layout.keys[self.next_column]
            && !names.is_empty()
            && !names.iter().any(|name| column_name.starts_with(name))
        {
            return Ok(true);
        }
        let cache = self.row.binding_cache;
        cache.check_field_order(names, &self.row.layout.keys, self.next_column)?;
        Ok(false)
    }

    #[inline(always)]
    fn read_fields<V: Visitor<'r>>(&mut self, _: bool, _: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(FieldAccess(self))
    }
}

impl<'r> Deserializer<'r> for &mut RowDeserializer<'_, 'r> {
    type Error = DecodeError;

    forward_to_deserialize_any! {
        <V: Visitor<'r>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct map enum identifier ignored_any
    }

    #[inline(never)]
    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(self)
    }

    #[inline(always)]
    fn deserialize_struct<V>(self, _: &str, names: FieldNames, visitor: V) -> Result<V::Value>
    where
        V: Visitor<'r>,
    {
        let cache = self.row.binding_cache;
        match &self.row.layout.binding {
            Some(binding) if binding.is_complete() && cache.is_bound(binding, names) => {
                visitor.visit_seq(FieldAccess(self))
            }
            Some(binding) if binding.sequence.is_some() && cache.is_bound(binding, names) => {
                binding::visit_fields(binding, FieldAccess(self), visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(self)
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'r>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.as_positional().deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_tuple_struct<V>(self, _: &str, len: usize, visitor: V) -> Result<V::Value>
    where
        V: Visitor<'r>,
    {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'r>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }
}

/// Every column as one element, for a row of any length.
impl<'r> SeqAccess<'r> for RowDeserializer<'_, 'r> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if self.peek_cell().is_none() {
            return Ok(None);
        }
        self.read_cell(false, |cell| seed.deserialize(cell))
            .map(Some)
    }
}

impl<'r> MapAccess<'r> for RowDeserializer<'_, 'r> {
    type Error = DecodeError;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'r>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        while self.skip_omitted() {}
        let key = self.row.layout.keys.get(self.next_column);
        (key.map(|key| seed.deserialize(BorrowedStrDeserializer::new(key)))).transpose()
    }

    #[inline(always)]
    fn next_value_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<T::Value> {
        self.read_cell(false, |cell| cell.deserialize_field(seed))
    }
}

/// Reads each field of a struct from the next column.
struct FieldAccess<'c, 'a, 'r>(&'c mut RowDeserializer<'a, 'r>);

impl<'r> SeqAccess<'r> for FieldAccess<'_, '_, 'r> {
    type Error = DecodeError;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if self.0.skip_omitted() {
            return Ok(None);
        }
        self.0.next_value_seed(seed).map(Some)
    }

    // serde's default is the same, but is not inlined into the struct's visitor.
    #[inline(always)]
    fn next_element<T: Deserialize<'r>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(PhantomData)
    }
}

impl<'r> FieldReader<'r> for FieldAccess<'_, '_, 'r> {
    fn read_field<T: DeserializeSeed<'r>>(
        &mut self,
        _: usize,
        seed: T,
    ) -> Result<Option<T::Value>> {
        self.next_element_seed(seed)
    }
}
