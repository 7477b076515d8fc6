//! Writes a value as JSON that deserializes to an equal value.
//!
//! `serde_json` writes `null` for NaN, the infinities and `Some(None)`. If the output contains a
//! `null`, [`LossyNullValidator`] therefore traverses the value again to find its origin.

use std::io;

use serde::ser::{self, Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::combine::mean::EMPTY_MEAN;
use crate::format::ser::{Name, SerializeError, SerializeResult};
use crate::util::buffer::ByteBuf;

pub(crate) fn write<T: Serialize + ?Sized>(out: &mut ByteBuf, value: &T) -> SerializeResult {
    if write_lossy(out, value)? {
        value.serialize(VALIDATOR)?;
    }
    Ok(())
}

/// Formats a key or value for an error message: its JSON, truncated.
#[cold]
pub(crate) fn format_preview<T: Serialize + ?Sized>(value: &T) -> String {
    const MAX_BYTES: usize = 200;
    let mut json = ByteBuf::default();
    let is_complete = write_lossy(&mut json, value).is_ok() && json.len() <= MAX_BYTES;
    json.truncate(MAX_BYTES);
    String::from_utf8_lossy(json.as_slice()).into_owned() + if is_complete { "" } else { "..." }
}

/// Returns whether the JSON contains a `null`.
pub(crate) fn write_lossy<T: Serialize + ?Sized>(
    out: &mut ByteBuf,
    value: &T,
) -> SerializeResult<bool> {
    let mut has_null = false;
    let mut serializer = serde_json::Serializer::with_formatter(out, NullDetector(&mut has_null));
    value.serialize(&mut serializer).map_err(|error| {
        SerializeError::new(format_args!("it does not convert to JSON: {error}"))
    })?;
    Ok(has_null)
}

#[inline]
pub(crate) fn check_finite(value: f64) -> SerializeResult {
    if value.is_finite() {
        return Ok(());
    }
    Err(SerializeError::new(format_args!(
        "JSON has no {value}; parquet can hold it, and so can a column of its own in csv or tsv"
    )))
}

struct NullDetector<'a>(&'a mut bool);

impl Formatter for NullDetector<'_> {
    #[inline]
    fn write_null<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        *self.0 = true;
        out.write_all(b"null")
    }

    /// In valid JSON, a tab or a line break is only ever white space.
    fn write_raw_fragment<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        json: &str,
    ) -> io::Result<()> {
        (json.split(['\t', '\n', '\r'])).try_for_each(|segment| out.write_all(segment.as_bytes()))
    }
}

/// Fails on any value that serializes to `null` but does not deserialize from it.
#[derive(Clone, Copy)]
struct LossyNullValidator {
    /// Whether the current value is directly inside a `Some`.
    is_in_some: bool,
}

const VALIDATOR: LossyNullValidator = LossyNullValidator { is_in_some: false };

macro_rules! accept_methods {
    ($output:ty = $result:expr => $($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> SerializeResult<$output> {
            Ok($result)
        }
    )*};
}

impl Serializer for LossyNullValidator {
    type Ok = ();
    type Error = SerializeError;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    accept_methods! { () = () =>
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_unit_variant(Name, u32, Name)
    }

    accept_methods! { Self = VALIDATOR =>
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_tuple_struct(Name, usize) serialize_tuple_variant(Name, u32, Name, usize)
        serialize_struct(Name, usize) serialize_struct_variant(Name, u32, Name, usize)
    }

    fn serialize_f32(self, value: f32) -> SerializeResult {
        check_finite(value.into())
    }

    fn serialize_f64(self, value: f64) -> SerializeResult {
        check_finite(value)
    }

    fn serialize_none(self) -> SerializeResult {
        if self.is_in_some {
            return Err(SerializeError::ambiguous_some());
        }
        Ok(())
    }

    fn serialize_unit(self) -> SerializeResult {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: Name) -> SerializeResult {
        self.serialize_none()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> SerializeResult {
        value.serialize(Self { is_in_some: true })
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: Name,
        value: &T,
    ) -> SerializeResult {
        if name == EMPTY_MEAN {
            return Ok(());
        }
        value.serialize(self)
    }

    fn serialize_newtype_variant<T>(self, _: Name, _: u32, _: Name, value: &T) -> SerializeResult
    where
        T: Serialize + ?Sized,
    {
        value.serialize(VALIDATOR)
    }
}

macro_rules! impl_compound_serializers {
    ($($trait:ident { $($method:ident($($name:ty)?))* })*) => {$(
        impl ser::$trait for LossyNullValidator {
            type Ok = ();
            type Error = SerializeError;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> SerializeResult {
                value.serialize(VALIDATOR)
            })*

            fn end(self) -> SerializeResult {
                Ok(())
            }
        }
    )*};
}

impl_compound_serializers! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(Name) }
    SerializeStructVariant { serialize_field(Name) }
}
