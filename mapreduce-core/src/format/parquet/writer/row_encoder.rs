//! Serializes a key and a value as one row of a [spool file](super::spool).

use serde::ser::{self, Serialize, Serializer};

use super::spool::{ROW_HEADER_BYTES, Tag, write_bytes, write_word};
use crate::format::json::value_ser;
use crate::format::ser::columns::{ColumnCache, Signature};
use crate::format::ser::flatten::{self, CellWriter, PathSegment, is_json};
use crate::format::ser::{SerializeError, SerializeResult};
use crate::util::buffer::ByteBuf;

/// Appends a row to `out`, and makes its columns the current ones of `column_cache`.
pub(crate) fn write<K: Serialize, V: Serialize>(
    out: &mut ByteBuf,
    column_cache: &mut ColumnCache,
    key: &K,
    value: &V,
) -> SerializeResult {
    let start = out.len();
    out.extend(&[0; ROW_HEADER_BYTES]);
    let mut row = RowEncoder {
        out,
        signature: Signature::default(),
    };
    flatten::write_record(&mut row, key, value)?;
    let (header, cells) = row.out.as_mut_slice()[start..].split_at_mut(ROW_HEADER_BYTES);
    match i32::try_from(cells.len()) {
        Ok(0) => return Err(SerializeError::new("the row has no columns")),
        Ok(len) => header.copy_from_slice(&len.to_le_bytes()),
        Err(_) => return Err(SerializeError::new("the row is larger than 2 GiB")),
    }
    column_cache.select::<false>(row.signature, key, value)?;
    Ok(())
}

struct RowEncoder<'a> {
    out: &'a mut ByteBuf,
    signature: Signature,
}

impl CellWriter for RowEncoder<'_> {
    const FLATTENS_FIELDS: bool = false;

    #[inline]
    fn write_bytes(&mut self, bytes: &[u8]) -> SerializeResult {
        self.signature.cell();
        ValueEncoder::new(self.out).serialize_bytes(bytes)
    }

    #[inline]
    fn write_none(&mut self) -> SerializeResult {
        self.write_nested(&())
    }

    #[inline]
    fn write_nested<T: Serialize + ?Sized>(&mut self, value: &T) -> SerializeResult {
        self.signature.cell();
        ValueEncoder::new(self.out).write_value(value)
    }

    #[inline]
    fn enter(&mut self, segment: PathSegment) {
        self.signature.enter(segment);
    }

    #[inline]
    fn leave(&mut self) {
        self.signature.leave();
    }
}

struct ValueEncoder<'a> {
    out: &'a mut ByteBuf,
    /// Whether the value is the direct contents of a `Some`.
    is_in_some: bool,
    /// Whether the value is the contents of an enum variant, which needs an `End` of its own.
    is_in_variant: bool,
}

impl<'a> ValueEncoder<'a> {
    #[inline]
    fn new(out: &'a mut ByteBuf) -> Self {
        Self {
            out,
            is_in_some: false,
            is_in_variant: false,
        }
    }

    #[inline]
    fn write_value<T: Serialize + ?Sized>(self, value: &T) -> SerializeResult {
        if is_json(value) {
            self.write_json(value)
        } else {
            value.serialize(self)
        }
    }

    fn write_json<T: Serialize + ?Sized>(self, value: &T) -> SerializeResult {
        let start = self.out.len();
        value_ser::write(self.out, value)?;
        let text = self.out.as_slice()[start..].to_vec();
        self.out.truncate(start);
        write_bytes(self.out, Tag::Json, &text);
        Ok(())
    }

    fn begin_variant(&mut self, name: &str) {
        self.out.push(Tag::Variant as u8);
        write_bytes(self.out, Tag::Text, name.as_bytes());
        self.is_in_variant = true;
    }

    #[inline]
    fn end_compound(self) -> SerializeResult {
        self.out.push(Tag::End as u8);
        if self.is_in_variant {
            self.out.push(Tag::End as u8);
        }
        Ok(())
    }
}

macro_rules! scalar_methods {
    ($self:ident; $($method:ident($($name:tt: $type:ty),*) => $write:expr;)*) => {$(
        #[inline]
        fn $method($self, $($name: $type),*) -> SerializeResult {
            $write;
            Ok(())
        }
    )*};
}

macro_rules! compound_methods {
    ($($method:ident($($name:tt: $type:ty),*) => $tag:ident $(in $variant:ident)?;)*) => {$(
        #[inline]
        #[allow(unused_mut, reason = "only a variant changes the encoder")]
        fn $method(mut self, $($name: $type),*) -> SerializeResult<Self> {
            $(self.begin_variant($variant);)?
            self.out.push(Tag::$tag as u8);
            Ok(self)
        }
    )*};
}

impl Serializer for ValueEncoder<'_> {
    type Ok = ();
    type Error = SerializeError;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalar_methods! { self;
        serialize_bool(value: bool) => self.out.push(if value { Tag::True } else { Tag::False } as u8);
        serialize_i8(value: i8) => write_word(self.out, Tag::I8, value as u64);
        serialize_i16(value: i16) => write_word(self.out, Tag::I16, value as u64);
        serialize_i32(value: i32) => write_word(self.out, Tag::I32, value as u64);
        serialize_i64(value: i64) => write_word(self.out, Tag::I64, value as u64);
        serialize_u8(value: u8) => write_word(self.out, Tag::U8, value.into());
        serialize_u16(value: u16) => write_word(self.out, Tag::U16, value.into());
        serialize_u32(value: u32) => write_word(self.out, Tag::U32, value.into());
        serialize_u64(value: u64) => write_word(self.out, Tag::U64, value);
        serialize_f32(value: f32) => write_word(self.out, Tag::F32, value.to_bits().into());
        serialize_f64(value: f64) => write_word(self.out, Tag::F64, value.to_bits());
        // 128-bit integers exceed the 38 digits that most readers support in a `DECIMAL`.
        serialize_i128(value: i128) => write_bytes(self.out, Tag::Json, itoa::Buffer::new().format(value).as_bytes());
        serialize_u128(value: u128) => write_bytes(self.out, Tag::Json, itoa::Buffer::new().format(value).as_bytes());
        serialize_bytes(value: &[u8]) => write_bytes(self.out, Tag::Bytes, value);
        serialize_str(value: &str) => write_bytes(self.out, Tag::Text, value.as_bytes());
        serialize_char(value: char) => self.serialize_str(value.encode_utf8(&mut [0; 4]))?;
        serialize_unit_variant(_: &str, _: u32, name: &str) => self.serialize_str(name)?;
        serialize_unit() => self.serialize_none()?;
        serialize_unit_struct(_: &str) => self.serialize_none()?;
    }

    compound_methods! {
        serialize_seq(_: Option<usize>) => List;
        serialize_map(_: Option<usize>) => Map;
        serialize_tuple(_: usize) => Tuple;
        serialize_tuple_struct(_: &str, _: usize) => Tuple;
        serialize_tuple_variant(_: &str, _: u32, name: &str, _: usize) => Tuple in name;
        serialize_struct(_: &str, _: usize) => Struct;
        serialize_struct_variant(_: &str, _: u32, name: &str, _: usize) => Struct in name;
    }

    #[inline]
    fn serialize_none(self) -> SerializeResult {
        if self.is_in_some {
            return Err(SerializeError::ambiguous_some());
        }
        self.out.push(Tag::Null as u8);
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(mut self, value: &T) -> SerializeResult {
        self.is_in_some = true;
        self.write_value(value)
    }

    fn serialize_newtype_struct<T>(self, _: &str, value: &T) -> SerializeResult
    where
        T: Serialize + ?Sized,
    {
        self.write_value(value)
    }

    fn serialize_newtype_variant<T>(
        mut self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> SerializeResult
    where
        T: Serialize + ?Sized,
    {
        self.begin_variant(name);
        ValueEncoder::new(self.out).write_value(value)?;
        self.out.push(Tag::End as u8);
        Ok(())
    }
}

macro_rules! impl_compound_serializers {
    ($($trait:ident { $($method:ident($($name:ident)?))* $(; $skip:ident)? })*) => {$(
        impl ser::$trait for ValueEncoder<'_> {
            type Ok = ();
            type Error = SerializeError;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: &str,)? value: &T) -> SerializeResult {
                $(write_bytes(self.out, Tag::Text, $name.as_bytes());)?
                ValueEncoder::new(self.out).write_value(value)
            })*

            $(fn $skip(&mut self, name: &str) -> SerializeResult {
                write_bytes(self.out, Tag::Text, name.as_bytes());
                self.out.push(Tag::Skipped as u8);
                Ok(())
            })?

            fn end(self) -> SerializeResult {
                self.end_compound()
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
    SerializeStruct { serialize_field(name); skip_field }
    SerializeStructVariant { serialize_field(name); skip_field }
}
