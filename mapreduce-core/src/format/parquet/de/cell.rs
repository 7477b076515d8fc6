//! The deserializer of one cell. The common pairs of column and field type index the column's slice
//! inline; all others go through [`CellValue`].

use std::cell::Cell;

use serde::Deserialize;
use serde::de::value::{BorrowedStrDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};

use super::value::{self, CellValue, decode_utf8};
use crate::batch::columns::{Column, ColumnBatch, ColumnValues, LogicalType};
use crate::format::binding::normalize_name;
use crate::format::column_layout::ColumnLayout;
use crate::format::de::binding_cache::BindingCache;
use crate::format::de::error::{DecodeError, Result};
use crate::format::de::value_is;
use crate::format::json::de as json;
use crate::format::probe::FieldNames;

/// Identifies a cell within a batch by its column and index.
pub(super) type CellId = (*const Column, usize);

/// One row of a batch of typed columns, and the state of one attempt to deserialize it.
pub(crate) struct ColumnRow<'a, 'r> {
    pub(super) batch: &'r ColumnBatch,
    pub(super) layout: &'r ColumnLayout,
    pub(super) binding_cache: &'r BindingCache,
    pub(super) index: usize,
    /// Null cells that their struct fields rejected in earlier attempts, and are not offered again.
    pub(super) omitted_nulls: &'a [CellId],
    /// The ordinal of a non-finite float, among `non_finite_count`, and what replaces it.
    pub(super) probe: Option<(usize, Probe)>,
    /// The null cell that a struct field rejected in this attempt.
    pub(super) rejected_null: Cell<Option<CellId>>,
    /// How many non-finite floats this attempt has passed to a visitor of unknown type.
    pub(super) non_finite_count: Cell<usize>,
}

/// A replacement for a float. `serde_json::Value` accepts the list, and rejects the bytes.
#[derive(Clone, Copy)]
pub(super) enum Probe {
    MixedList,
    Bytes,
    /// Fails with the error for that float.
    Fail,
}

#[derive(Clone, Copy)]
pub(super) struct CellDeserializer<'a, 'r> {
    pub(super) column: &'r Column,
    pub(super) index: usize,
    pub(super) row: &'a ColumnRow<'a, 'r>,
}

impl<'a, 'r> CellDeserializer<'a, 'r> {
    /// Whether this is a null that its struct field rejected, so that the field's default applies.
    #[inline(always)]
    pub(super) fn is_omitted(self) -> bool {
        let omitted_nulls = self.row.omitted_nulls;
        !omitted_nulls.is_empty() && omitted_nulls.contains(&(self.column, self.index))
    }

    /// Deserializes a struct field, and records a null that it rejects for the next attempt.
    #[inline(always)]
    pub(super) fn deserialize_field<T: DeserializeSeed<'r>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self)
            .map_err(|error| self.record_rejection(error))
    }

    #[cold]
    fn record_rejection(self, error: DecodeError) -> DecodeError {
        if !self.column.is_null(self.index) {
            return error;
        }
        let cell_id: CellId = (self.column, self.index);
        self.row.rejected_null.set(Some(cell_id));
        value::null_error()
    }

    #[inline]
    fn read_value(self) -> Result<CellValue<'r>> {
        CellValue::read(self.column, self.index)
    }

    /// The column's values, if they have `logical_type` and this cell is not null.
    #[inline(always)]
    fn values_of_type(self, logical_type: LogicalType) -> Option<&'r ColumnValues> {
        let column = self.column;
        (column.logical_type == logical_type && !column.is_null(self.index))
            .then_some(&column.values)
    }

    #[inline(never)]
    fn convert<T>(self, convert: fn(CellValue<'r>, &'r bumpalo::Bump) -> Result<T>) -> Result<T> {
        convert(self.read_value()?, &self.row.batch.arena)
    }

    #[inline(never)]
    fn read_text(self) -> Result<&'r str> {
        let batch = self.row.batch;
        match self.read_value()? {
            // A JSON string is unquoted. Any other JSON is read as its text.
            CellValue::Json(text @ [b'"', ..]) => {
                json::parse(&batch.arena, decode_utf8(text)?, |json| {
                    Deserialize::deserialize(json)
                })
            }
            value => value.to_text(&batch.arena),
        }
    }

    /// The cell at `index` of a member column.
    fn select(mut self, column: &'r Column, index: usize) -> Self {
        self.column = column;
        self.index = index;
        self
    }

    /// Visits `value` as its own type. `field_names` are those of the expected struct, if any.
    fn visit_any<V: Visitor<'r>>(
        self,
        value: CellValue<'r>,
        field_names: FieldNames,
        visitor: V,
    ) -> Result<V::Value> {
        match value {
            CellValue::Float(float) if !float.is_finite() => {
                self.visit_non_finite(float.into(), visitor)
            }
            CellValue::Double(float) if !float.is_finite() => self.visit_non_finite(float, visitor),
            CellValue::Null => visitor.visit_unit(),
            CellValue::Bool(value) => visitor.visit_bool(value),
            CellValue::Signed(value) => visitor.visit_i64(value),
            CellValue::Unsigned(value) => visitor.visit_u64(value),
            CellValue::Float(value) => visitor.visit_f32(value),
            CellValue::Double(value) => visitor.visit_f64(value),
            CellValue::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            CellValue::Decimal(value, 0) if let Ok(value) = value.try_into() => {
                visitor.visit_i64(value)
            }
            CellValue::Decimal(unscaled, scale)
                if let Some(value) = value::short_decimal_to_f64(unscaled, scale) =>
            {
                visitor.visit_f64(value)
            }
            // The fields of `SystemTime` and `Duration`.
            CellValue::Temporal(count, temporal_type)
                if matches!(field_names, ["secs" | "secs_since_epoch", _]) =>
            {
                let (seconds, nanos) = value::to_seconds_and_nanos(count, temporal_type);
                visitor.visit_seq(SeqDeserializer::new([seconds, nanos.into()].into_iter()))
            }
            CellValue::Nested => self.visit_members(field_names, visitor),
            _ => visitor.visit_borrowed_str(value.to_text(&self.row.batch.arena)?),
        }
    }

    #[cold]
    fn visit_non_finite<V: Visitor<'r>>(self, float: f64, visitor: V) -> Result<V::Value> {
        let count = &self.row.non_finite_count;
        let ordinal = count.replace(count.get() + 1);
        match self.row.probe.filter(|(target, _)| *target == ordinal) {
            None if !value_is::<V, serde_json::Value>() => visitor.visit_f64(float),
            Some((_, Probe::Bytes)) => visitor.visit_bytes(&[]),
            Some((_, Probe::MixedList)) => {
                json::parse(&self.row.batch.arena, "[true, -0.5, {}]", |list| {
                    list.deserialize_any(visitor)
                })
            }
            _ => Err(value::conversion_error("serde_json::Value", float)),
        }
    }

    fn visit_members<V: Visitor<'r>>(
        self,
        field_names: FieldNames,
        visitor: V,
    ) -> Result<V::Value> {
        match &self.column.values {
            ColumnValues::List(offsets, elements) => {
                let indices = offsets.member_range(self.index);
                let elements = indices.map(|index| self.select(elements, index));
                SeqDeserializer::new(elements).deserialize_any(visitor)
            }
            ColumnValues::Map(offsets, entries) => {
                let [keys, values] = &**entries;
                let indices = offsets.member_range(self.index);
                let keys = indices.clone().map(|index| self.select(keys, index));
                let values = indices.map(|index| self.select(values, index));
                MapDeserializer::new(keys.zip(values)).deserialize_any(visitor)
            }
            ColumnValues::Struct(fields, columns) => {
                let names = fields.iter().map(|field| field.name().as_str());
                visitor.visit_map(StructAccess {
                    members: names.zip(columns),
                    cell: self,
                    field_names,
                })
            }
            _ => unreachable!("the value of a scalar column is never `Nested`"),
        }
    }

    fn visit_sequence<V: Visitor<'r>>(self, value: CellValue<'r>, visitor: V) -> Result<V::Value> {
        match (value, &self.column.values) {
            (CellValue::Nested, ColumnValues::Struct(_, columns)) => {
                let members = columns.iter().map(|column| self.select(column, self.index));
                SeqDeserializer::new(members).deserialize_any(visitor)
            }
            (CellValue::Bytes(bytes) | CellValue::Text(bytes), _) if value_is::<V, Vec<u8>>() => {
                visitor.visit_seq(SeqDeserializer::new(bytes.iter().copied()))
            }
            _ => self.visit_any(value, &[], visitor),
        }
    }

    fn visit_variant<V: Visitor<'r>>(self, value: CellValue<'r>, visitor: V) -> Result<V::Value> {
        let name = value.to_text(&self.row.batch.arena)?;
        visitor.visit_enum(BorrowedStrDeserializer::new(name))
    }
}

/// serde's visitors check the range of an `i64` or `u64`, and show the value in their error.
macro_rules! deserialize_integers {
    ($($method:ident $visit:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
            match self.values_of_type(LogicalType::Physical) {
                Some(ColumnValues::Int64(values)) => visitor.visit_i64(values[self.index]),
                Some(ColumnValues::Int32(values)) => visitor.visit_i64(values[self.index].into()),
                _ => match self.values_of_type(LogicalType::Unsigned) {
                    Some(ColumnValues::Int64(values)) => visitor.visit_u64(values[self.index] as u64),
                    Some(ColumnValues::Int32(values)) => visitor.visit_u64((values[self.index] as u32).into()),
                    _ => visitor.$visit(self.convert(CellValue::to_integer)?),
                },
            }
        }
    )*};
}

/// Methods that parse the text of a JSON column, and pass any other value to `$visit`.
macro_rules! deserialize_json_or {
    ($($method:ident($($name:ident: $type:ty),*) => $visit:ident($($argument:expr),*);)*) => {$(
        fn $method<V: Visitor<'r>>(self, $($name: $type,)* visitor: V) -> Result<V::Value> {
            match self.read_value()? {
                CellValue::Json(text) => json::parse(&self.row.batch.arena, decode_utf8(text)?, |json| {
                    json.$method($($name,)* visitor)
                }),
                value => self.$visit(value, $($argument,)* visitor),
            }
        }
    )*};
}

macro_rules! deserialize_as {
    ($($method:ident => $target:ident;)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'r> Deserializer<'r> for CellDeserializer<'_, 'r> {
    type Error = DecodeError;

    deserialize_integers! {
        deserialize_i8 visit_i8  deserialize_i16 visit_i16  deserialize_i32 visit_i32
        deserialize_i64 visit_i64  deserialize_i128 visit_i128
        deserialize_u8 visit_u8  deserialize_u16 visit_u16  deserialize_u32 visit_u32
        deserialize_u64 visit_u64  deserialize_u128 visit_u128
    }

    deserialize_json_or! {
        deserialize_any() => visit_any(&[]);
        deserialize_bool() => visit_any(&[]);
        deserialize_map() => visit_any(&[]);
        deserialize_unit() => visit_any(&[]);
        deserialize_unit_struct(name: &'static str) => visit_any(&[]);
        deserialize_struct(name: &'static str, field_names: FieldNames) => visit_any(field_names);
        deserialize_seq() => visit_sequence();
        deserialize_tuple(len: usize) => visit_sequence();
        deserialize_tuple_struct(name: &'static str, len: usize) => visit_sequence();
        deserialize_enum(name: &'static str, variants: FieldNames) => visit_variant();
    }

    deserialize_as! {
        deserialize_string => deserialize_str;
        deserialize_char => deserialize_str;
        deserialize_identifier => deserialize_str;
        deserialize_byte_buf => deserialize_bytes;
    }

    #[inline(always)]
    fn deserialize_f64<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(match self.values_of_type(LogicalType::Physical) {
            Some(ColumnValues::Double(values)) => values[self.index],
            _ => self.convert(CellValue::to_f64)?,
        })
    }

    #[inline(always)]
    fn deserialize_f32<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f32(match self.values_of_type(LogicalType::Physical) {
            Some(ColumnValues::Float(values)) => values[self.index],
            _ => self.convert(CellValue::to_f32)?,
        })
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(match self.values_of_type(LogicalType::Text) {
            Some(ColumnValues::Binary(values)) => decode_utf8(values.value(self.index))?,
            _ => self.read_text()?,
        })
    }

    #[inline]
    fn deserialize_bytes<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        let arena = &self.row.batch.arena;
        visitor.visit_borrowed_bytes(match self.read_value()? {
            CellValue::Text(bytes) | CellValue::Bytes(bytes) => bytes,
            CellValue::Json(text @ [b'[', ..])
                if let Ok(bytes) = serde_json::from_slice::<Vec<u8>>(text) =>
            {
                arena.alloc_slice_copy(&bytes)
            }
            value => value.to_text(arena)?.as_bytes(),
        })
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        if self.column.is_null(self.index) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V>(self, _: &'static str, visitor: V) -> Result<V::Value>
    where
        V: Visitor<'r>,
    {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}

impl<'r> IntoDeserializer<'r, DecodeError> for CellDeserializer<'_, 'r> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Whether two names are equal once normalized. Most that differ are rejected without allocating.
fn is_same_name(first: &str, second: &str) -> bool {
    let [first_letters, second_letters] = [first, second].map(|name| {
        name.bytes()
            .filter(u8::is_ascii_alphanumeric)
            .map(|byte| byte.to_ascii_lowercase())
    });
    first_letters.eq(second_letters) && normalize_name(first) == normalize_name(second)
}

/// The members of a `STRUCT` cell, by name.
struct StructAccess<'a, 'r, I> {
    members: I,
    /// The member whose name was returned last.
    cell: CellDeserializer<'a, 'r>,
    /// The field names of the expected struct, which may be spelled differently from the members'.
    field_names: FieldNames,
}

impl<'r, I: Iterator<Item = (&'r str, &'r Column)>> MapAccess<'r> for StructAccess<'_, 'r, I> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'r>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        for (mut name, column) in &mut self.members {
            self.cell.column = column;
            if self.cell.is_omitted() {
                continue;
            }
            if !self.field_names.contains(&name) {
                let is_match = |field: &&&str| is_same_name(field, name);
                name = self.field_names.iter().find(is_match).unwrap_or(&name);
            }
            let key = BorrowedStrDeserializer::new(name);
            return seed.deserialize(key).map(Some);
        }
        Ok(None)
    }

    fn next_value_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<T::Value> {
        self.cell.deserialize_field(seed)
    }
}
