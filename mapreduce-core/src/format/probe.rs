//! Reflection on a `Deserialize` type, through deserializers that record what it requests.

use std::hash::{Hash, Hasher};
use std::{fmt, mem};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::de::deserialize;

/// The field or variant names that a type passes to its deserializer.
pub(crate) type FieldNames = &'static [&'static str];

/// What a type requested. A probe returns it as its error, which ends the deserialization.
#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
pub(super) enum Request {
    Scalar,
    Byte,
    Bytes,
    Sequence,
    /// With the name of a tuple struct, or else an empty name.
    Tuple(&'static str),
    Map,
    /// With whether the visitor also accepts a sequence.
    Struct(FieldNames, bool),
    /// The index of the field that a key selected.
    Field(usize),
    /// The type returned an error of its own.
    Rejected,
}

impl de::Error for Request {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Rejected
    }
}

type ProbeResult<T> = Result<T, Request>;

/// Returns the first request of `T`, looking through `Option` and newtypes.
pub(super) fn get_request<'r, T: Deserialize<'r>>() -> Request {
    T::deserialize(TypeProbe(None))
        .err()
        .unwrap_or(Request::Scalar)
}

/// Fails with the type's request. With a key, it passes that to a struct or map instead.
#[derive(Clone, Copy)]
struct TypeProbe<'k>(Option<FieldKey<'k>>);

impl<'r> Deserializer<'r> for TypeProbe<'_> {
    type Error = Request;

    deserialize! { self, _visitor;
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_identifier() deserialize_ignored_any()
        deserialize_enum(_: &str, _: FieldNames) => Err(Request::Scalar);
        deserialize_bytes() deserialize_byte_buf() deserialize_unit()
        deserialize_unit_struct(_: &str) => Err(Request::Bytes);
        deserialize_u8() => Err(Request::Byte);
        deserialize_any() => Err(Request::Map);
        deserialize_tuple(_: usize) => Err(Request::Tuple(""));
        deserialize_tuple_struct(name: &'static str, _: usize) => Err(Request::Tuple(name));
    }

    deserialize! { self, visitor;
        deserialize_option() => visitor.visit_some(self);
        deserialize_newtype_struct(_: &str) => visitor.visit_newtype_struct(self);
        deserialize_map() => visitor.visit_map(self.0.ok_or(Request::Map)?);
        deserialize_seq() => match visitor.visit_seq(self) {
            Err(Request::Byte) => Err(Request::Bytes),
            _ => Err(Request::Sequence),
        };
        deserialize_struct(_: &str, names: FieldNames) => {
            if let Some(key) = self.0 {
                return visitor.visit_map(key);
            }
            let is_rejected = matches!(visitor.visit_seq(self), Ok(_) | Err(Request::Rejected));
            Err(Request::Struct(names, !is_rejected))
        };
    }
}

impl<'r> SeqAccess<'r> for TypeProbe<'_> {
    type Error = Request;

    fn next_element_seed<T: DeserializeSeed<'r>>(
        &mut self,
        seed: T,
    ) -> ProbeResult<Option<T::Value>> {
        match seed.deserialize(*self) {
            Err(Request::Byte) => Err(Request::Byte),
            _ => Err(Request::Sequence),
        }
    }
}

/// Maps a name to the index of a struct's field, which resolves aliases.
///
/// A derived `Deserialize` parses each key into an enum with one variant per field, in order, and
/// then one for all other keys. The index is the discriminant of that enum.
#[derive(Clone, Copy)]
pub(crate) struct FieldLookup(fn(FieldKey<'_>) -> Option<usize>);

impl FieldLookup {
    fn new<'r, T: Deserialize<'r>>() -> Self {
        Self(|key| match T::deserialize(TypeProbe(Some(key))) {
            Err(Request::Field(index)) => Some(index),
            _ => None,
        })
    }

    /// Returns `None` unless every name selects a field that its index selects too.
    pub(super) fn of_struct<'r, T: Deserialize<'r>>(names: FieldNames) -> Option<Self> {
        let lookup = Self::new::<T>();
        let is_consistent = |name: &&str| {
            let index = lookup.find_field(name);
            index.is_some_and(|index| lookup.0(FieldKey::Index(index as u64)) == Some(index))
        };
        names.iter().all(is_consistent).then_some(lookup)
    }

    /// Returns `None` unless `T` is a struct with a flattened field. The keys of a map are not
    /// identifiers.
    pub(super) fn of_flattened<'r, T: Deserialize<'r>>() -> Option<Self> {
        let lookup = Self::new::<T>();
        lookup.0(FieldKey::Index(0)).map(|_| lookup)
    }

    /// For a name that selects no field, returns `None` or the field count.
    pub(crate) fn find_field(self, name: &str) -> Option<usize> {
        self.0(FieldKey::Name(name))
    }

    /// For a struct with a flattened field, the number of fields that are not flattened.
    pub(crate) fn count_direct_fields(self) -> usize {
        self.0(FieldKey::Index(u64::MAX)).unwrap_or(0)
    }
}

// Function addresses are not unique, so they take no part in comparing or printing a `Reads`.
impl PartialEq for FieldLookup {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for FieldLookup {}

impl fmt::Debug for FieldLookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FieldLookup")
    }
}

/// As [`FieldLookup::find_field`], for a struct of which only the visitor is available.
pub(crate) fn find_visitor_field<'r>(visitor: impl Visitor<'r>, name: &str) -> Option<usize> {
    match visitor.visit_map(FieldKey::Name(name)) {
        Err(Request::Field(index)) => Some(index),
        _ => None,
    }
}

/// The only key of a map. The map fails with the index of the field that the key selects.
#[derive(Clone, Copy)]
enum FieldKey<'k> {
    Name(&'k str),
    Index(u64),
}

impl<'r> MapAccess<'r> for FieldKey<'_> {
    type Error = Request;

    fn next_key_seed<K: DeserializeSeed<'r>>(&mut self, seed: K) -> ProbeResult<Option<K::Value>> {
        let mut discriminant = DiscriminantValue(Request::Rejected);
        mem::discriminant(&seed.deserialize(*self)?).hash(&mut discriminant);
        Err(discriminant.0)
    }

    fn next_value_seed<T: DeserializeSeed<'r>>(&mut self, _: T) -> ProbeResult<T::Value> {
        Err(Request::Rejected)
    }
}

impl<'r> Deserializer<'r> for FieldKey<'_> {
    type Error = Request;

    deserialize! { self, _visitor; deserialize_any() => Err(Request::Rejected); }
    deserialize! { self, visitor;
        deserialize_identifier() => match self {
            Self::Name(name) => visitor.visit_str(name),
            Self::Index(index) => visitor.visit_u64(index),
        };
    }
    serde::forward_to_deserialize_any! {
        <V: Visitor<'r>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map struct enum ignored_any
    }
}

/// Captures the integer inside a [`mem::Discriminant`], which only its `Hash` exposes.
struct DiscriminantValue(Request);

impl Hasher for DiscriminantValue {
    fn write_isize(&mut self, discriminant: isize) {
        self.0 = Request::Field(discriminant.cast_unsigned());
    }

    fn write(&mut self, _: &[u8]) {}

    fn finish(&self) -> u64 {
        0
    }
}

/// The column properties that probing a row type reveals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ColumnTypes {
    /// The field names of the struct that the type starts with, if there is one.
    pub(crate) leading_names: FieldNames,
    /// Whether every column is an `Option`, so that a row of empty cells is a valid record.
    pub(crate) all_optional: bool,
}

impl ColumnTypes {
    pub(super) fn of<'r, T: Deserialize<'r>>() -> Self {
        let mut leading_names = None;
        let probe = NullProbe {
            leading_names: &mut leading_names,
            remaining_len: None,
        };
        Self {
            all_optional: T::deserialize(probe).is_ok(),
            leading_names: leading_names.unwrap_or_default(),
        }
    }
}

/// Gives `None` to every column, and fails at the first that is not an `Option`.
struct NullProbe<'a> {
    leading_names: &'a mut Option<FieldNames>,
    /// The elements left in the enclosing tuple or struct; `None` outside the row.
    remaining_len: Option<usize>,
}

impl<'r> Deserializer<'r> for NullProbe<'_> {
    type Error = Request;

    deserialize! { self, _visitor; deserialize_any() => Err(Request::Rejected); }
    deserialize! { self, visitor;
        deserialize_unit() deserialize_unit_struct(_: &str) => visitor.visit_unit();
        deserialize_newtype_struct(_: &str) => visitor.visit_newtype_struct(self);
        deserialize_option() => match self.remaining_len {
            Some(_) => visitor.visit_none(),
            None => visitor.visit_some(self),
        };
        deserialize_tuple(len: usize) deserialize_tuple_struct(_: &str, len: usize)
            => visitor.visit_seq(Self { remaining_len: Some(len), ..self });
        deserialize_struct(_: &str, names: FieldNames) => {
            self.leading_names.get_or_insert(names);
            self.deserialize_tuple(names.len(), visitor)
        };
    }
    serde::forward_to_deserialize_any! {
        <V: Visitor<'r>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        seq map enum identifier ignored_any
    }
}

impl<'r> SeqAccess<'r> for NullProbe<'_> {
    type Error = Request;

    fn next_element_seed<T: DeserializeSeed<'r>>(
        &mut self,
        seed: T,
    ) -> ProbeResult<Option<T::Value>> {
        self.remaining_len = self.remaining_len.and_then(|len| len.checked_sub(1));
        let element = NullProbe {
            leading_names: self.leading_names,
            remaining_len: self.remaining_len,
        };
        (self.remaining_len.map(|_| seed.deserialize(element))).transpose()
    }
}
