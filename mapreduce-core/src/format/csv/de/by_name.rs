//! Reading a row by the names in its header, or as a sequence of all its cells.

use std::ops::Range;

use serde::de::value::{BorrowedStrDeserializer, CharDeserializer, UnitDeserializer};
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};

use super::fields::BoundFields;
use super::row::Row;
use crate::format::binding;
use crate::format::de::error::{DecodeError, Result};
use crate::format::probe::FieldNames;

impl<'r> Row<'r> {
    pub(crate) fn deserialize_struct<V: Visitor<'r>>(
        self,
        names: FieldNames,
        visitor: V,
    ) -> Result<V::Value> {
        match &self.table.binding {
            Some(binding) if self.state.binding_cache.is_bound(binding, names) => {
                let access = BoundFields {
                    row: self,
                    fields: &binding.fields,
                    prefix_len: 0,
                };
                if binding.sequence.is_some() {
                    binding::visit_fields(binding, access, visitor)
                } else {
                    visitor.visit_map(access)
                }
            }
            _ if self.table.header.is_empty() => self.deserialize_tuple(names.len(), visitor),
            _ => self.deserialize_map(visitor),
        }
    }

    pub(crate) fn deserialize_map<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let table = self.table;
        if table.header.is_empty() {
            return Err(DecodeError::custom(
                "the mapper's row takes its names from a header, and this format has none; \
                 take a key and a value, or pass the `--input-format`",
            ));
        }
        let keeps_all_keys = self.state.retry.borrow().keeps_all_keys;
        let aliases = if keeps_all_keys {
            &[][..]
        } else {
            &table.key_aliases
        };
        let value = visitor.visit_map(AllColumnsByName {
            row: self,
            columns: 0..table.header.len(),
            aliases,
            needs_probe: !aliases.is_empty(),
            current_column: None,
        })?;
        // Checked last, because serde's own error for a required field has that field's name.
        if let Some(shape) = table.incomplete_shape {
            let keys: Vec<_> = (0..table.header.len())
                .map(|column| self.map_key(column))
                .collect();
            binding::check_map_keys(shape, &keys).map_err(DecodeError::custom)?;
        }
        Ok(value)
    }

    pub(crate) fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        if self.table.header.is_empty() {
            self.deserialize_seq(visitor)
        } else {
            self.deserialize_map(visitor)
        }
    }

    pub(crate) fn deserialize_seq<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let columns = 0..self.table.width.unwrap_or(self.cell_ends.len());
        visitor.visit_seq(AllColumns { row: self, columns })
    }

    fn map_key(self, column: usize) -> &'r str {
        let renamed_key = self.state.retry.borrow().find_renamed_key(column);
        renamed_key.unwrap_or(&self.table.map_keys[column])
    }
}

/// Every column that has a name, as a map.
///
/// serde does not expose the field names of a flattened struct, so `Unit Price` is also passed as
/// `unit_price`, and the struct ignores the key that it does not know. A flattened map would keep
/// both. To detect one, the first key is a `char`: a struct ignores that too, while a map of strings
/// fails on its type, and the row is retried without aliases.
struct AllColumnsByName<'r> {
    row: Row<'r>,
    columns: Range<usize>,
    aliases: &'r [(String, usize)],
    needs_probe: bool,
    /// The column of the last key; `None` for the probe.
    current_column: Option<usize>,
}

impl<'r> MapAccess<'r> for AllColumnsByName<'r> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'r>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        if std::mem::take(&mut self.needs_probe) {
            return seed
                .deserialize(CharDeserializer::new(char::default()))
                .map(Some);
        }
        let header = &self.row.table.header;
        let (key, column) = match self.columns.find(|&column| !header[column].is_empty()) {
            Some(column) => (self.row.map_key(column), column),
            None => match self.aliases.split_off_first() {
                Some((alias, column)) => (alias.as_str(), *column),
                None => return Ok(None),
            },
        };
        self.current_column = Some(column);
        seed.deserialize(BorrowedStrDeserializer::new(key))
            .map(Some)
    }

    fn next_value_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<T::Value> {
        match self.current_column {
            Some(column) => self.row.read_cell(column, seed),
            None => seed.deserialize(UnitDeserializer::new()),
        }
    }
}

/// Every cell, as a sequence.
struct AllColumns<'r> {
    row: Row<'r>,
    columns: Range<usize>,
}

impl<'r> SeqAccess<'r> for AllColumns<'r> {
    type Error = DecodeError;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let column = self.columns.next();
        column
            .map(|column| self.row.read_cell(column, seed))
            .transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.columns.len())
    }
}
