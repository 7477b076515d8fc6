//! The serializer of the value codec.

use serde::ser::{self, Serialize, Serializer};

use super::error::CodecError;
use super::tag::{self, WHOLE_STATE};
use crate::util::buffer::ByteBuf;

type Result<T = ()> = std::result::Result<T, CodecError>;

/// A field or variant: its position, and its name.
pub(super) type NameAtIndex = (usize, &'static str);

pub(super) struct Encoder<'a> {
    out: &'a mut ByteBuf,
    writes_names: bool,
    needs_names: bool,
    human_readable: bool,
    /// If set, records each name that is written, for the probe.
    labels: Option<&'a mut Vec<NameAtIndex>>,
}

impl<'a> Encoder<'a> {
    #[inline]
    pub(super) fn new(out: &'a mut ByteBuf, writes_names: bool) -> Self {
        Self {
            out,
            writes_names,
            needs_names: false,
            human_readable: true,
            labels: None,
        }
    }

    /// Creates an encoder that writes names and records each in `labels`.
    pub(super) fn with_label_log(out: &'a mut ByteBuf, labels: &'a mut Vec<NameAtIndex>) -> Self {
        Self {
            labels: Some(labels),
            ..Self::new(out, true)
        }
    }

    /// Whether a struct left out a field, so that the positions written are wrong.
    #[inline]
    pub(super) fn needs_names(&self) -> bool {
        self.needs_names
    }

    #[inline(always)]
    fn write_unsigned(&mut self, value: u64) {
        self.write_integer(tag::POSITIVE, value, value < tag::SMALL_LIMIT.into());
    }

    #[inline(always)]
    fn write_signed(&mut self, value: i64) {
        let (base_tag, magnitude) = if value < 0 {
            (tag::NEGATIVE, !value)
        } else {
            (tag::POSITIVE, value)
        };
        let small = value.cast_unsigned() < tag::SMALL_LIMIT.into();
        self.write_integer(base_tag, magnitude.cast_unsigned(), small);
    }

    /// Stores all eight bytes and keeps those that matter, so that no branch depends on the value.
    #[inline(always)]
    fn write_integer(&mut self, base_tag: u8, magnitude: u64, small: bool) {
        let top_byte_index = 7 - ((magnitude | 1).swap_bytes().trailing_zeros() / 8) as u8;
        let (first, len) = std::hint::select_unpredictable(
            small,
            (magnitude as u8, 1),
            (base_tag + top_byte_index, top_byte_index + 2),
        );
        let destination = self.out.spare_capacity_mut(9);
        destination[0] = first;
        destination[1..].copy_from_slice(&magnitude.to_le_bytes());
        self.out.advance(len.into());
    }

    #[inline(always)]
    fn write_fixed<const N: usize>(&mut self, tag: u8, bytes: [u8; N]) {
        let destination = self.out.spare_capacity_mut(1 + N);
        destination[0] = tag;
        destination[1..].copy_from_slice(&bytes);
        self.out.advance(1 + N);
    }

    #[inline]
    fn write_str(&mut self, text: &str) {
        if text.len() < tag::LONG.into() {
            self.out.push(tag::STR + text.len() as u8);
        } else {
            self.out.push(tag::STR + tag::LONG);
            self.write_unsigned(text.len() as u64);
        }
        self.out.extend(text.as_bytes());
    }

    fn write_name(&mut self, label: NameAtIndex) {
        self.write_str(label.1);
        if let Some(labels) = &mut self.labels {
            labels.push(label);
        }
    }

    #[inline]
    fn write_variant(&mut self, index: u32, name: &'static str) {
        if self.writes_names {
            self.write_name((index as usize, name));
        } else {
            self.write_unsigned(index.into());
        }
    }

    #[inline]
    fn write_variant_header(&mut self, index: u32, name: &'static str) {
        self.out.push(tag::MAP + 1);
        self.write_variant(index, name);
    }

    #[inline]
    fn begin_compound(&mut self, base_tag: u8) -> Result<Compound<'_, 'a>> {
        let start = self.out.len();
        self.out.push(base_tag);
        Ok(Compound {
            encoder: self,
            start,
            count: 0,
        })
    }

    /// Moves what was written since `written` back to `position`.
    fn move_back(&mut self, written: usize, position: usize) {
        let len = self.out.len() - written;
        self.out.as_mut_slice()[position..].rotate_right(len);
    }

    fn write_whole_state<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        let start = self.out.len();
        self.human_readable = false;
        value.serialize(&mut *self)?;
        self.human_readable = true;
        // serde buffers a flattened variant's fields, and by then only their summary is left.
        if self.out.as_slice().get(start) != Some(&tag::BYTES) {
            return Err(CodecError::new(
                "an `ExactSum` or `Mean` in a variant of a flattened enum would be rounded; \
                 remove the `#[serde(flatten)]`",
            ));
        }
        Ok(())
    }
}

macro_rules! serialize_by_widening {
    ($write:ident: $($method:ident $int:ty),*) => {$(
        #[inline(always)]
        fn $method(self, value: $int) -> Result {
            self.$write(value.into());
            Ok(())
        }
    )*};
}

impl<'e, 'a> Serializer for &'e mut Encoder<'a> {
    type Ok = ();
    type Error = CodecError;
    type SerializeSeq = Compound<'e, 'a>;
    type SerializeTuple = Compound<'e, 'a>;
    type SerializeTupleStruct = Compound<'e, 'a>;
    type SerializeTupleVariant = Compound<'e, 'a>;
    type SerializeMap = Compound<'e, 'a>;
    type SerializeStruct = Compound<'e, 'a>;
    type SerializeStructVariant = Compound<'e, 'a>;

    serialize_by_widening!(write_unsigned: serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    serialize_by_widening!(write_signed: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);

    #[inline]
    fn serialize_u128(self, value: u128) -> Result {
        match value.try_into() {
            Ok(narrow) => self.write_unsigned(narrow),
            Err(_) => self.write_fixed(tag::U128, value.to_le_bytes()),
        }
        Ok(())
    }

    #[inline]
    fn serialize_i128(self, value: i128) -> Result {
        match value.try_into() {
            Ok(narrow) => self.write_signed(narrow),
            Err(_) => self.write_fixed(tag::I128, value.to_le_bytes()),
        }
        Ok(())
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result {
        self.write_fixed(tag::F32, value.to_le_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result {
        self.write_fixed(tag::F64, value.to_le_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result {
        self.out.push(if value { tag::TRUE } else { tag::FALSE });
        Ok(())
    }

    #[inline]
    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result {
        self.write_str(value);
        Ok(())
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Result {
        self.out.push(tag::BYTES);
        self.write_unsigned(value.len() as u64);
        self.out.extend(value);
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Result {
        self.out.push(tag::NONE);
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        let start = self.out.len();
        value.serialize(&mut *self)?;
        if self.out.padded()[start] >= tag::UNIT {
            let written = self.out.len();
            self.out.push(tag::SOME);
            self.move_back(written, start);
        }
        Ok(())
    }

    #[inline]
    fn serialize_unit(self) -> Result {
        self.out.push(tag::UNIT);
        Ok(())
    }

    #[inline]
    fn serialize_unit_struct(self, _: &'static str) -> Result {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, index: u32, name: &'static str) -> Result {
        self.write_variant(index, name);
        Ok(())
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result {
        if name == WHOLE_STATE {
            self.write_whole_state(value)
        } else {
            value.serialize(self)
        }
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        index: u32,
        name: &'static str,
        value: &T,
    ) -> Result {
        self.write_variant_header(index, name);
        value.serialize(self)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Compound<'e, 'a>> {
        self.begin_compound(tag::SEQ)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Compound<'e, 'a>> {
        self.begin_compound(tag::SEQ)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Compound<'e, 'a>> {
        self.begin_compound(tag::SEQ)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &'static str,
        index: u32,
        name: &'static str,
        _: usize,
    ) -> Result<Compound<'e, 'a>> {
        self.write_variant_header(index, name);
        self.begin_compound(tag::SEQ)
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'e, 'a>> {
        self.begin_compound(tag::MAP)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Compound<'e, 'a>> {
        self.begin_compound(if self.writes_names {
            tag::MAP
        } else {
            tag::SEQ
        })
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &'static str,
        index: u32,
        name: &'static str,
        len: usize,
    ) -> Result<Compound<'e, 'a>> {
        self.write_variant_header(index, name);
        self.serialize_struct(name, len)
    }

    #[inline]
    fn is_human_readable(&self) -> bool {
        self.human_readable
    }
}

/// A sequence or map being written. Its length is filled in at the end, so no hint is trusted.
pub(super) struct Compound<'e, 'a> {
    encoder: &'e mut Encoder<'a>,
    /// The offset of its tag byte.
    start: usize,
    count: usize,
}

impl Compound<'_, '_> {
    #[inline(always)]
    fn write_item<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.count += 1;
        value.serialize(&mut *self.encoder)
    }

    #[inline(always)]
    fn finish(self) -> Result {
        let encoder = self.encoder;
        encoder.out.as_mut_slice()[self.start] += self.count.min(tag::LONG.into()) as u8;
        if self.count >= tag::LONG.into() {
            let written = encoder.out.len();
            encoder.write_unsigned(self.count as u64);
            encoder.move_back(written, self.start + 1);
        }
        Ok(())
    }
}

macro_rules! compound {
    ($($kind:ident),+ => $methods:tt) => { $(compound!(@one $kind $methods);)+ };
    (@one $kind:ident { $($methods:tt)* }) => {
        impl ser::$kind for Compound<'_, '_> {
            type Ok = ();
            type Error = CodecError;

            $($methods)*

            #[inline(always)]
            fn end(self) -> Result {
                self.finish()
            }
        }
    };
}

compound!(SerializeSeq, SerializeTuple => {
    #[inline(always)]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.write_item(value)
    }
});

compound!(SerializeTupleStruct, SerializeTupleVariant => {
    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.write_item(value)
    }
});

compound!(SerializeMap => {
    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        key.serialize(&mut *self.encoder)
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.write_item(value)
    }
});

compound!(SerializeStruct, SerializeStructVariant => {
    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result {
        if self.encoder.writes_names {
            self.encoder.write_name((self.count, name));
        }
        self.write_item(value)
    }

    #[inline]
    fn skip_field(&mut self, _: &'static str) -> Result {
        self.encoder.needs_names = !self.encoder.writes_names;
        Ok(())
    }
});
