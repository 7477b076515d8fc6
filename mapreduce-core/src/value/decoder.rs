//! The deserializer of the value codec.
//!
//! `deserialize_any` reads everything. The other methods try the tag that they expect first,
//! in a few instructions, and otherwise leave it to `deserialize_any`.

use std::hint::select_unpredictable;

use serde::de::value::SeqDeserializer;
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::error::CodecError;
use super::tag;
use crate::util::swar;

type Result<T> = std::result::Result<T, CodecError>;

/// serde_json's `RawValue` writes itself as a struct of this name, but asks for a newtype.
const RAW_JSON: &str = "$serde_json::private::RawValue";

/// The bytes of a value that are still to be decoded. `&mut Decoder` is a [`Deserializer`].
pub(crate) struct Decoder<'de> {
    pub(super) rest: &'de [u8],
}

impl<'de> Decoder<'de> {
    #[inline]
    pub(crate) fn new(bytes: &'de [u8]) -> Self {
        let rest = if bytes.is_empty() {
            &[tag::UNIT]
        } else {
            bytes
        };
        Self { rest }
    }

    /// Fails unless every byte has been read.
    #[inline]
    pub(crate) fn finish(&self) -> Result<()> {
        if self.rest.is_empty() {
            Ok(())
        } else {
            Err(CodecError::new("trailing bytes after the value"))
        }
    }

    /// Consumes the next tag if it is in `first..first + count`, and returns its offset from
    /// `first`.
    #[inline(always)]
    fn consume_tag_in_range(&mut self, first: u8, count: u8) -> Option<u8> {
        let (tag, rest) = self.rest.split_first()?;
        let offset = tag.wrapping_sub(first);
        (offset < count).then(|| {
            self.rest = rest;
            offset
        })
    }

    #[inline(always)]
    fn consume_tag(&mut self, tag: u8) -> bool {
        self.consume_tag_in_range(tag, 1).is_some()
    }

    #[inline(always)]
    fn read_slice(&mut self, len: usize) -> Result<&'de [u8]> {
        self.rest.split_off(..len).ok_or_else(unexpected_end_error)
    }

    #[inline(always)]
    fn read_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self
            .rest
            .split_first_chunk()
            .ok_or_else(unexpected_end_error)?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// Reads a non-negative integer, if one comes next.
    #[inline(always)]
    fn read_unsigned(&mut self) -> Result<Option<u64>> {
        if let Some(small) = self.consume_tag_in_range(0, tag::SMALL_LIMIT) {
            return Ok(Some(small.into()));
        }
        let tagged = self.rest;
        let Some(top_byte_index) = self.consume_tag_in_range(tag::POSITIVE, 8) else {
            return Ok(None);
        };
        self.read_slice(usize::from(top_byte_index) + 1)?;
        Ok(Some(load_magnitude(tagged, top_byte_index)))
    }

    /// Reads an integer that fits `i64`, if one comes next, with no branch on its sign or size.
    #[inline(always)]
    fn read_signed(&mut self) -> Result<Option<i64>> {
        let Some(&tag) = self.rest.first() else {
            return Ok(None);
        };
        let small = tag < tag::SMALL_LIMIT;
        let offset = select_unpredictable(small, 0, tag.wrapping_sub(tag::POSITIVE));
        let (range_index, top_byte_index) = (offset / 8, offset % 8);
        let bits =
            select_unpredictable(small, tag.into(), load_magnitude(self.rest, top_byte_index));
        let (0..=1, Ok(value)) = (range_index, i64::try_from(bits)) else {
            return Ok(None);
        };
        self.read_slice(select_unpredictable(small, 1, top_byte_index + 2).into())?;
        Ok(Some(select_unpredictable(range_index == 0, value, !value)))
    }

    /// Reads the length of a string, sequence or map, if the next tag is in the range of
    /// `base_tag`.
    #[inline(always)]
    fn read_length(&mut self, base_tag: u8) -> Result<Option<usize>> {
        match self.consume_tag_in_range(base_tag, tag::LONG + 1) {
            Some(tag::LONG) => self.read_long_length().map(Some),
            short => Ok(short.map(usize::from)),
        }
    }

    /// Every item takes a byte or more, so a corrupt length cannot ask for a huge allocation.
    #[inline]
    fn read_long_length(&mut self) -> Result<usize> {
        match self.read_unsigned()? {
            Some(len) if len <= self.rest.len() as u64 => Ok(len as usize),
            _ => Err(unexpected_end_error()),
        }
    }

    #[inline]
    fn read_str(&mut self, len: usize) -> Result<&'de str> {
        swar::to_str(self.read_slice(len)?).map_err(CodecError::new)
    }

    #[inline]
    fn read_bytes(&mut self) -> Result<&'de [u8]> {
        let len = self.read_long_length()?;
        self.read_slice(len)
    }

    /// Calls `visit`, which must read exactly `count` items or entries.
    #[inline(always)]
    fn visit_items<T>(
        &mut self,
        mut count: usize,
        visit: impl FnOnce(ItemAccess<'_, 'de>) -> Result<T>,
    ) -> Result<T> {
        // By value: serde's impl for `&mut` would cost a call for each item.
        let value = visit(ItemAccess {
            decoder: self,
            remaining_count: &mut count,
        })?;
        if count > 0 {
            return Err(CodecError::new("more items were written than are read"));
        }
        Ok(value)
    }

    /// The slow path for a method that finds another tag than the expected one.
    ///
    /// It works on a copy, so that the usual path can keep `self` in registers.
    #[inline(always)]
    fn deserialize_unexpected<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        std::hint::cold_path();
        self.deserialize_any_out_of_line(visitor)
    }

    #[inline(always)]
    fn deserialize_any_out_of_line<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        let mut copy = Self { rest: self.rest };
        let value = copy.deserialize_any(visitor);
        self.rest = copy.rest;
        value
    }
}

/// The number in the `top_byte_index + 1` bytes after the tag that `tagged` starts with, if all are there.
#[inline(always)]
fn load_magnitude(tagged: &[u8], top_byte_index: u8) -> u64 {
    let after = &tagged[1..];
    // Near the end there is no whole word to load, but loads that overlap cover what there is.
    let word = if let Some(&word) = after.first_chunk() {
        u64::from_le_bytes(word)
    } else if let (Some(&low), Some(&high)) = (after.first_chunk(), after.last_chunk()) {
        let half = |bytes| u64::from(u32::from_le_bytes(bytes));
        half(low) | half(high) << (8 * (after.len() - 4))
    } else {
        let byte = |index: usize| u64::from(tagged[index.min(after.len())]);
        byte(1) | byte(2) << 8 | byte(3) << 16
    };
    word & (u64::MAX >> (56 - 8 * top_byte_index))
}

#[cold]
fn unexpected_end_error() -> CodecError {
    CodecError::new("unexpected end of input")
}

macro_rules! forward {
    ($to:ident: $($method:ident $(($($unused:ty),*))?),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, $($(_: $unused,)*)? visitor: V) -> Result<V::Value> {
            self.$to(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = CodecError;

    #[inline(never)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Some(value) = self.read_unsigned()? {
            visitor.visit_u64(value)
        } else if let Some(len) = self.read_length(tag::STR)? {
            visitor.visit_borrowed_str(self.read_str(len)?)
        } else if let Some(count) = self.read_length(tag::MAP)? {
            self.visit_items(count, |entries| visitor.visit_map(entries))
        } else if let Some(count) = self.read_length(tag::SEQ)? {
            self.visit_items(count, |items| visitor.visit_seq(items))
        } else if let Some(value) = self.read_signed()? {
            visitor.visit_i64(value)
        } else {
            match self.read_array()? {
                [tag::U128] => visitor.visit_u128(u128::from_le_bytes(self.read_array()?)),
                [tag::I128] => visitor.visit_i128(i128::from_le_bytes(self.read_array()?)),
                [tag::F32] => visitor.visit_f32(f32::from_le_bytes(self.read_array()?)),
                [tag::F64] => visitor.visit_f64(f64::from_le_bytes(self.read_array()?)),
                [tag::FALSE] => visitor.visit_bool(false),
                [tag::TRUE] => visitor.visit_bool(true),
                [tag::BYTES] => visitor.visit_borrowed_bytes(self.read_bytes()?),
                [tag::UNIT] => visitor.visit_unit(),
                [tag::NONE] => visitor.visit_none(),
                [tag::SOME] => visitor.visit_some(self),
                _ => Err(CodecError::new("unknown tag byte")),
            }
        }
    }

    #[inline(always)]
    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.read_unsigned()? {
            Some(value) => visitor.visit_u64(value),
            None => self.deserialize_unexpected(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.read_signed()? {
            Some(value) => visitor.visit_i64(value),
            None => self.deserialize_unexpected(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.consume_tag(tag::F32) {
            return visitor.visit_f32(f32::from_le_bytes(self.read_array()?));
        }
        self.deserialize_unexpected(visitor)
    }

    #[inline(always)]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.consume_tag(tag::F64) {
            return visitor.visit_f64(f64::from_le_bytes(self.read_array()?));
        }
        self.deserialize_unexpected(visitor)
    }

    #[inline(always)]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.consume_tag_in_range(tag::FALSE, 2) {
            Some(value) => visitor.visit_bool(value == 1),
            None => self.deserialize_unexpected(visitor),
        }
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.consume_tag(tag::UNIT) {
            return visitor.visit_unit();
        }
        self.deserialize_unexpected(visitor)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.read_length(tag::STR)? {
            Some(len) => visitor.visit_borrowed_str(self.read_str(len)?),
            None => self.deserialize_unexpected(visitor),
        }
    }

    #[inline]
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.read_unsigned()? {
            Some(index) => visitor.visit_u64(index),
            None => self.deserialize_str(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self
            .consume_tag_in_range(tag::UNIT, 3)
            .map(|offset| tag::UNIT + offset)
        {
            Some(tag::UNIT | tag::NONE) => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name == RAW_JSON {
            return self.deserialize_unexpected(visitor);
        }
        visitor.visit_newtype_struct(self)
    }

    #[inline(always)]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Some(count) = self.read_length(tag::SEQ)? {
            self.visit_items(count, |items| visitor.visit_seq(items))
        } else if self.consume_tag(tag::BYTES) {
            // A `Vec<u8>` key is written as bytes, and asks for a sequence.
            SeqDeserializer::new(self.read_bytes()?.iter().copied()).deserialize_any(visitor)
        } else {
            self.deserialize_unexpected(visitor)
        }
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.read_length(tag::SEQ)? {
            Some(count) if count == fields.len() => {
                self.visit_items(fields.len(), |items| visitor.visit_seq(items))
            }
            // With `#[serde(default)]`, the remaining fields would shift with no error.
            Some(_) => Err(CodecError::new(
                "a struct left out a field without calling `skip_field`",
            )),
            None => self.deserialize_any_out_of_line(visitor),
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(Variant {
            has_content: self.consume_tag(tag::MAP + 1),
            decoder: self,
        })
    }

    forward!(deserialize_u64: deserialize_u8, deserialize_u16, deserialize_u32);
    forward!(deserialize_i64: deserialize_i8, deserialize_i16, deserialize_i32);
    forward!(deserialize_str: deserialize_char, deserialize_string);
    forward!(deserialize_unit: deserialize_unit_struct(&'static str));
    forward!(deserialize_seq: deserialize_tuple(usize), deserialize_tuple_struct(&'static str, usize));
    serde::forward_to_deserialize_any!(i128 u128 bytes byte_buf map ignored_any);
}

/// The items of a sequence, or the entries of a map.
struct ItemAccess<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    remaining_count: &'a mut usize,
}

impl<'de> SeqAccess<'de> for ItemAccess<'_, 'de> {
    type Error = CodecError;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if *self.remaining_count == 0 {
            return Ok(None);
        }
        *self.remaining_count -= 1;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    // serde's default is only `#[inline]`.
    #[inline(always)]
    fn next_element<T: serde::Deserialize<'de>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(*self.remaining_count)
    }
}

impl<'de> MapAccess<'de> for ItemAccess<'_, 'de> {
    type Error = CodecError;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.next_element_seed(seed)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(&mut *self.decoder)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(*self.remaining_count)
    }
}

struct Variant<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    has_content: bool,
}

impl<'a, 'de> Variant<'a, 'de> {
    #[inline]
    fn expect_content(self) -> Result<&'a mut Decoder<'de>> {
        if self.has_content {
            Ok(self.decoder)
        } else {
            Err(CodecError::new("a variant was written without its content"))
        }
    }
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = CodecError;
    type Variant = Self;

    #[inline]
    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self)> {
        Ok((seed.deserialize(&mut *self.decoder)?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = CodecError;

    #[inline]
    fn unit_variant(self) -> Result<()> {
        if self.has_content {
            serde::Deserialize::deserialize(self.decoder)
        } else {
            Ok(())
        }
    }

    #[inline]
    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self.expect_content()?)
    }

    #[inline]
    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.expect_content()?.deserialize_seq(visitor)
    }

    #[inline]
    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.expect_content()?
            .deserialize_struct("", fields, visitor)
    }
}
