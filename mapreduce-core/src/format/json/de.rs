//! A JSON deserializer from which every string can be borrowed, and whose integers are exact.
//!
//! serde_json borrows a string only if it has no escapes, so a `&str` field would fail on the first
//! `\n` of a file. [`Adapter`] wraps each of serde's traits, and copies such a string to the batch's
//! arena before the visitor gets it.

use std::fmt;

use bumpalo::Bump;
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, IgnoredAny, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};
use serde_json::de::StrRead;

use crate::format::de::error::{DecodeError, Result};
use crate::format::de::{deserialize, forward, value_is};
use crate::format::probe::FieldNames;

pub(crate) type JsonDeserializer<'a, 'r> =
    Adapter<'a, 'r, &'a mut serde_json::Deserializer<StrRead<'r>>>;

/// Calls `read` to deserialize `text`, which must hold exactly one value.
#[inline(never)]
pub(crate) fn parse<'r, T>(
    arena: &'r Bump,
    text: &'r str,
    read: impl FnOnce(JsonDeserializer<'_, 'r>) -> serde_json::Result<T>,
) -> Result<T> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = read(Adapter(&mut json, &JsonSource { arena, text }));
    value
        .and_then(|value| json.end().map(|()| value))
        .map_err(to_decode_error)
}

pub(crate) fn is_valid(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Removes serde_json's line number, which is always 1.
#[cold]
fn to_decode_error(error: serde_json::Error) -> DecodeError {
    let message = error.to_string();
    let location = format!(" at line {} column {}", error.line(), error.column());
    let reason = message.strip_suffix(&location).unwrap_or(&message);
    let hint = if error.is_eof() {
        "; each line must hold a whole value"
    } else {
        ""
    };
    DecodeError::custom(format_args!(
        "{reason}, at byte {} of the JSON{hint}",
        error.column()
    ))
}

struct JsonSource<'r> {
    arena: &'r Bump,
    text: &'r str,
}

impl JsonSource<'_> {
    /// Finds a literal that `is_inexact` and parses to `value`. serde_json passes a visitor only
    /// the rounded value.
    fn find_literal(&self, value: f64, is_inexact: impl Fn(&str) -> bool) -> Option<&str> {
        let is_outside_number = |char| !matches!(char, '0'..='9' | '-' | '+' | '.' | 'e' | 'E');
        let mut literals = self.text.split(is_outside_number);
        literals.find(|literal| {
            literal.len() > 1 && is_inexact(literal) && literal.parse() == Ok(value)
        })
    }
}

/// Whether a number literal has a nonzero digit after its point, once its exponent is applied.
fn has_fraction(literal: &str) -> bool {
    let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
    let integer_len = mantissa.find('.').unwrap_or(mantissa.len()) as f64;
    let point = integer_len + exponent.parse().unwrap_or(0.0);
    let digits = mantissa.bytes().filter(|&byte| byte != b'.');
    digits
        .skip(point as usize)
        .any(|byte| matches!(byte, b'1'..=b'9'))
}

/// Wraps a deserializer, visitor, seed or access object, and all that it passes on.
pub(crate) struct Adapter<'a, 'r, T>(T, &'a JsonSource<'r>);

macro_rules! forward_wrapped {
    ($self:ident, $visitor:ident => $wrapped:expr; $($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'r>>($self, $($name: $type,)* $visitor: V) -> Result<V::Value, D::Error> {
            $self.0.$method($($name,)* $wrapped)
        }
    )*};
}

impl<'r, D: Deserializer<'r>> Deserializer<'r> for Adapter<'_, 'r, D> {
    type Error = D::Error;

    forward! { self => self.0;
        deserialize_bool() deserialize_char() deserialize_string() deserialize_byte_buf()
        deserialize_i128() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_identifier() deserialize_ignored_any()
        deserialize_unit() deserialize_unit_struct(name: &'static str)
    }

    forward_wrapped! { self, visitor => IntegerVisitor(visitor, self.1);
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
    }

    forward_wrapped! { self, visitor => Adapter(visitor, self.1);
        deserialize_any() deserialize_str() deserialize_bytes() deserialize_option()
        deserialize_seq() deserialize_map() deserialize_tuple(len: usize)
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, names: FieldNames)
        deserialize_enum(name: &'static str, variants: FieldNames)
    }
}

macro_rules! visit {
    ($($method:ident($($name:ident: $type:ty)?))*) => {$(
        #[inline]
        fn $method<E: Error>(self, $($name: $type)?) -> Result<V::Value, E> {
            self.0.$method($($name)?)
        }
    )*};
}

/// The visitor of an integer, which also accepts `12.0`: data frames write that for a column with nulls.
struct IntegerVisitor<'a, V>(V, &'a JsonSource<'a>);

impl<'r, V: Visitor<'r>> Visitor<'r> for IntegerVisitor<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    visit! { visit_i64(value: i64) visit_u64(value: u64) }

    fn visit_f64<E: Error>(self, value: f64) -> Result<V::Value, E> {
        const MAX_EXACT_INTEGER: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        if value.fract() != 0.0 || value.abs() >= MAX_EXACT_INTEGER {
            return self.0.visit_f64(value);
        }
        match self.1.find_literal(value, has_fraction) {
            Some(literal) => Err(E::custom(format_args!(
                "expected an integer, found `{literal}`"
            ))),
            None => self.0.visit_i64(value as i64),
        }
    }
}

macro_rules! visit_nested {
    ($($method:ident($access:ident))*) => {$(
        #[inline]
        fn $method<A: $access<'r>>(self, access: A) -> Result<V::Value, A::Error> {
            self.0.$method(Adapter(access, self.1))
        }
    )*};
}

impl<'r, V: Visitor<'r>> Visitor<'r> for Adapter<'_, 'r, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        self.0.visit_borrowed_str(self.1.arena.alloc_str(text))
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<V::Value, E> {
        self.0
            .visit_borrowed_bytes(self.1.arena.alloc_slice_copy(bytes))
    }

    #[inline]
    fn visit_f64<E: Error>(self, value: f64) -> Result<V::Value, E> {
        let is_integer = |literal: &str| !literal.contains(['.', 'e', 'E']);
        if value_is::<V, serde_json::Value>()
            && value.abs() >= i64::MAX as f64
            && let Some(literal) = self.1.find_literal(value, is_integer)
        {
            return Err(E::custom(format_args!(
                "the integer `{literal}` is out of range for `serde_json::Value`"
            )));
        }
        self.0.visit_f64(value)
    }

    visit! {
        visit_none() visit_unit() visit_bool(value: bool)
        visit_i64(value: i64) visit_u64(value: u64) visit_i128(value: i128) visit_u128(value: u128)
        visit_borrowed_str(text: &'r str) visit_borrowed_bytes(bytes: &'r [u8])
    }

    visit_nested! {
        visit_some(Deserializer) visit_newtype_struct(Deserializer)
        visit_seq(SeqAccess) visit_map(MapAccess) visit_enum(EnumAccess)
    }
}

impl<'r, S: DeserializeSeed<'r>> DeserializeSeed<'r> for Adapter<'_, 'r, S> {
    type Value = S::Value;

    #[inline]
    fn deserialize<D: Deserializer<'r>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Adapter(deserializer, self.1))
    }
}

impl<'r, A: SeqAccess<'r>> SeqAccess<'r> for Adapter<'_, 'r, A> {
    type Error = A::Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'r>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(Adapter(seed, self.1))
    }
}

impl<'r, A: MapAccess<'r>> MapAccess<'r> for Adapter<'_, 'r, A> {
    type Error = A::Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'r>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(Adapter(seed, self.1))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'r>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Adapter(seed, self.1))
    }
}

impl<'a, 'r, A: EnumAccess<'r>> EnumAccess<'r> for Adapter<'a, 'r, A> {
    type Error = A::Error;
    type Variant = Adapter<'a, 'r, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'r>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let (name, variant) = self.0.variant_seed(seed)?;
        Ok((name, Adapter(variant, self.1)))
    }
}

impl<'r, A: VariantAccess<'r>> VariantAccess<'r> for Adapter<'_, 'r, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.0.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'r>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.0.newtype_variant_seed(Adapter(seed, self.1))
    }

    fn tuple_variant<V: Visitor<'r>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        self.0.tuple_variant(len, Adapter(visitor, self.1))
    }

    fn struct_variant<V: Visitor<'r>>(
        self,
        names: FieldNames,
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.0.struct_variant(names, Adapter(visitor, self.1))
    }
}
