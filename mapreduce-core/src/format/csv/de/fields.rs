//! The fields of a struct, each in one column or spread over several, as `from` is over `from.x`
//! and `from.y`.

use std::ptr;

use serde::de::value::{BorrowedStrDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::row::{Row, use_default_if_empty};
use crate::format::binding::{self, Binding, BoundField, FieldReader};
use crate::format::de::deserialize;
use crate::format::de::error::{Cause, DecodeError, Result};
use crate::format::probe::{self, FieldNames};

/// The fields of a struct that have a column. As a map, it holds those that remain.
pub(super) struct BoundFields<'b, 'r> {
    pub(super) row: Row<'r>,
    pub(super) fields: &'b [BoundField],
    /// The length of what precedes a field's name in the header, if the struct is itself nested.
    pub(super) prefix_len: usize,
}

impl<'r> MapAccess<'r> for BoundFields<'_, 'r> {
    type Error = DecodeError;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'r>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        while let [field, rest @ ..] = self.fields
            && !field.is_nested
            && self.row.is_omitted(field.column)
        {
            self.fields = rest;
        }
        let name = self
            .fields
            .first()
            .map(|field| StrDeserializer::new(field.name));
        name.map(|name| seed.deserialize(name)).transpose()
    }

    #[inline]
    fn next_value_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<T::Value> {
        match self.fields.split_off_first() {
            Some(field) if field.is_nested => {
                NestedColumns::read(self.row, field.column, field.name.len(), seed)
            }
            Some(field) => self.row.read_map_value(field.column, seed),
            None => Err(DecodeError::custom(
                "the row's type requests a value without a key",
            )),
        }
    }
}

impl<'r> FieldReader<'r> for BoundFields<'_, 'r> {
    fn read_field<T: DeserializeSeed<'r>>(
        &mut self,
        index: usize,
        seed: T,
    ) -> Result<Option<T::Value>> {
        let BoundField {
            name,
            column,
            is_nested,
        } = self.fields[index];
        if is_nested {
            return NestedColumns::read(self.row, column, self.prefix_len + name.len(), seed)
                .map(Some);
        }
        match self.row.read_cell(column, seed) {
            Ok(value) => Ok(Some(value)),
            Err(error) => {
                use_default_if_empty(self.row.state, self.row.cell(column), error).map(|()| None)
            }
        }
    }
}

/// The columns whose names start with `prefix`, which ends in a dot.
struct NestedColumns<'r> {
    row: Row<'r>,
    prefix: &'r str,
    /// No member that remains starts before this column.
    column: usize,
}

impl<'r> NestedColumns<'r> {
    /// Reads the member whose name is the first `len` bytes of that of `column`, its first column.
    fn read<T: DeserializeSeed<'r>>(
        row: Row<'r>,
        column: usize,
        len: usize,
        seed: T,
    ) -> Result<T::Value> {
        match row.table.header[column].get(..=len) {
            Some(prefix) => seed.deserialize(Self {
                row,
                prefix,
                column,
            }),
            None => row.read_map_value(column, seed),
        }
    }

    fn member_name(&self, column: usize) -> Option<&'r str> {
        self.row.table.header[column]
            .strip_prefix(self.prefix)?
            .split('.')
            .next()
    }

    /// From a map, serde would read a missing `Option` as `None`. So if a name has no column, the
    /// fields are passed as a sequence, after one attempt per name has resolved the aliases.
    fn visit_struct<V: Visitor<'r>>(self, names: FieldNames, visitor: V) -> Result<V::Value> {
        let Row { table, state, .. } = self.row;
        let find_column = |name: &str| {
            (0..table.header.len()).find(|&column| self.member_name(column) == Some(name))
        };
        if names.iter().all(|name| find_column(name).is_some()) {
            return visitor.visit_map(self);
        }
        let mut fields = Vec::new();
        let mut sequence = Vec::new();
        for name in names {
            let known = state
                .retry
                .borrow()
                .nested_field_indices
                .get(&ptr::from_ref(name))
                .copied();
            let Some(field_index) = known else {
                let field_index = probe::find_visitor_field(visitor, name);
                state
                    .retry
                    .borrow_mut()
                    .nested_field_indices
                    .insert(name, field_index);
                return Err(DecodeError::new("the row's type was probed", Cause::Probed));
            };
            let Some(field_index) = field_index else {
                return visitor.visit_map(self);
            };
            sequence.resize(field_index + 1, *name);
            if let Some(column) = find_column(name) {
                let previous_name = std::mem::replace(&mut sequence[field_index], name);
                if fields
                    .last()
                    .is_some_and(|field: &BoundField| field.name == previous_name)
                {
                    return Err(DecodeError::duplicate_field(name));
                }
                let is_nested = table.header[column].len() > self.prefix.len() + name.len();
                fields.push(BoundField {
                    name,
                    column,
                    is_nested,
                });
            }
        }
        let binding = Binding {
            names,
            fields,
            sequence: Some(sequence),
        };
        let access = BoundFields {
            row: self.row,
            fields: &binding.fields,
            prefix_len: self.prefix.len(),
        };
        binding::visit_fields(&binding, access, visitor)
    }

    /// Advances to the first column of the next member, and returns its name.
    fn seek_next_member(&mut self) -> Option<&'r str> {
        let is_first = |column| {
            self.member_name(column).is_some()
                && (0..column).all(|earlier| self.member_name(earlier) != self.member_name(column))
        };
        self.column =
            (self.column..self.row.table.header.len()).find(|&column| is_first(column))?;
        self.member_name(self.column)
    }
}

impl<'r> SeqAccess<'r> for NestedColumns<'r> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(member) = self.seek_next_member() else {
            return Ok(None);
        };
        self.column += 1;
        Self::read(
            self.row,
            self.column - 1,
            self.prefix.len() + member.len(),
            seed,
        )
        .map(Some)
    }
}

impl<'r> MapAccess<'r> for NestedColumns<'r> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'r>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        while self.seek_next_member().is_some() && self.row.is_omitted(self.column) {
            self.column += 1;
        }
        let name = self.seek_next_member().map(BorrowedStrDeserializer::new);
        name.map(|name| seed.deserialize(name)).transpose()
    }

    fn next_value_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<T::Value> {
        self.next_element_seed(seed)?
            .ok_or_else(|| DecodeError::custom("no column is left"))
    }
}

impl<'r> Deserializer<'r> for NestedColumns<'r> {
    type Error = DecodeError;

    deserialize! { self, visitor;
        deserialize_any() => visitor.visit_map(self);
        deserialize_seq() deserialize_tuple(_: usize) deserialize_tuple_struct(_: &str, _: usize)
            => visitor.visit_seq(self);
        deserialize_struct(_: &str, names: FieldNames) => self.visit_struct(names, visitor);
        deserialize_newtype_struct(_: &str) => visitor.visit_newtype_struct(self);
        deserialize_option() => {
            let mut cells = self.row.cells().take(self.row.table.header.len()).enumerate();
            if cells.all(|(column, cell)| self.member_name(column).is_none() || cell.is_none()) {
                return visitor.visit_none();
            }
            visitor.visit_some(self)
        };
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'r>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct map enum identifier ignored_any
    }
}
