//! The encoding of rows in spool files, where they are stored until the schema is known.
//!
//! A row is its length in bytes, followed by its cells. Each value starts with a [`Tag`]. Row groups
//! are cut by encoded size, so changing the size of any value changes the bytes of the output.

use crate::util::buffer::ByteBuf;

/// The size of the little-endian length that precedes each row.
pub(super) const ROW_HEADER_BYTES: usize = 4;
/// In place of a one-byte string length, indicates that an eight-byte length follows.
const LONG_LENGTH_MARKER: u8 = u8::MAX;

macro_rules! define_tags {
    ($($tag:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
        pub(super) enum Tag { $($tag),* }
        const TAGS_BY_BYTE: &[Tag] = &[$(Tag::$tag),*];
    };
}

define_tags! {
    // Nothing follows these. `Skipped` is a field that `skip_serializing_if` omitted.
    Null Skipped False True End
    // The members and `End` follow. In a map, keys and values alternate. In a struct, names (as
    // `Text`) and values alternate. An enum variant with data is like a struct with one field.
    List Tuple Map Struct Variant
    // An eight-byte word follows: the extended integer, or the bits of the float.
    I8 I16 I32 I64 U8 U16 U32 U64 F32 F64
    // A length and that many bytes follow.
    Text Bytes Json
}

impl Tag {
    #[inline(always)]
    pub(super) fn is_compound(self) -> bool {
        (Self::List..=Self::Variant).contains(&self)
    }
}

#[inline(always)]
pub(super) fn write_word(out: &mut ByteBuf, tag: Tag, word: u64) {
    let destination = out.spare_capacity_mut(9);
    destination[0] = tag as u8;
    destination[1..].copy_from_slice(&word.to_le_bytes());
    out.advance(9);
}

#[inline(always)]
pub(super) fn write_bytes(out: &mut ByteBuf, tag: Tag, bytes: &[u8]) {
    let short_len = u8::try_from(bytes.len()).unwrap_or(LONG_LENGTH_MARKER);
    out.extend(&[tag as u8, short_len]);
    if short_len == LONG_LENGTH_MARKER {
        out.extend(&(bytes.len() as u64).to_le_bytes());
    }
    out.extend(bytes);
}

/// The size of the row that `bytes` starts with, header included; `None` if the header is incomplete.
#[inline]
pub(super) fn read_row_size(bytes: &[u8]) -> Option<usize> {
    Some(ROW_HEADER_BYTES + u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

/// Iterates over the complete rows at the start of `bytes`.
pub(super) fn iter_rows(mut bytes: &[u8]) -> impl Iterator<Item = RowReader<'_>> {
    std::iter::from_fn(move || {
        let row = bytes.split_off(..read_row_size(bytes)?)?;
        Some(RowReader(&row[ROW_HEADER_BYTES..]))
    })
}

/// The unread part of a row.
#[derive(Clone, Copy)]
pub(super) struct RowReader<'a>(&'a [u8]);

impl<'a> RowReader<'a> {
    pub(super) fn remaining_bytes(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub(super) fn peek_tag(self) -> Tag {
        TAGS_BY_BYTE[usize::from(self.0[0])]
    }

    #[inline(always)]
    pub(super) fn read_tag(&mut self) -> Tag {
        Self(self.take_bytes(1)).peek_tag()
    }

    #[inline(always)]
    pub(super) fn read_word(&mut self) -> u64 {
        u64::from_le_bytes(self.take_bytes(8).as_chunks().0[0])
    }

    #[inline(always)]
    pub(super) fn read_bytes(&mut self) -> &'a [u8] {
        let len = match self.take_bytes(1)[0] {
            LONG_LENGTH_MARKER => self.read_word() as usize,
            len => len.into(),
        };
        self.take_bytes(len)
    }

    pub(super) fn read_field_name(&mut self) -> &'a [u8] {
        self.read_tag();
        self.read_bytes()
    }

    /// Consumes the next tag if it is `End`, and returns whether it was.
    #[inline]
    pub(super) fn consume_end(&mut self) -> bool {
        let is_end = self.peek_tag() == Tag::End;
        self.take_bytes(is_end.into());
        is_end
    }

    /// Skips the next value, with all of its members.
    #[inline]
    pub(super) fn skip_value(&mut self) {
        let tag = self.read_tag();
        if tag >= Tag::Text {
            self.read_bytes();
        } else if tag >= Tag::I8 {
            self.read_word();
        }
        while tag.is_compound() && !self.consume_end() {
            self.skip_value();
        }
    }

    #[inline(always)]
    fn take_bytes(&mut self, count: usize) -> &'a [u8] {
        let taken = self.0.split_off(..count);
        taken.expect("a spooled row ends with a complete value")
    }
}
