//! The format of a record in a page or a run: two lengths, the key, the value.
//!
//! Each length is one byte. If either would not fit, the first byte is [`LONG_HEADER_TAG`], and
//! both lengths follow in four bytes.

use std::ops::Range;

use crate::util::buffer::{PADDING_BYTES, copy};

const LONG_HEADER_TAG: u8 = u8::MAX;
const LONG_HEADER_BYTES: usize = 9;

/// The offsets in its buffer of a record's key, its value, and its end.
#[derive(Clone, Copy, Default)]
pub(super) struct RecordOffsets {
    pub(super) key: usize,
    pub(super) value: usize,
    pub(super) end: usize,
}

impl RecordOffsets {
    #[inline(always)]
    pub(super) fn parse(bytes: &[u8], start: usize) -> Self {
        let header = &bytes[start..][..2];
        if header[0] == LONG_HEADER_TAG {
            return Self::parse_long(bytes, start);
        }
        let value = start + 2 + usize::from(header[0]);
        Self {
            key: start + 2,
            value,
            end: value + usize::from(header[1]),
        }
    }

    #[inline]
    fn parse_long(bytes: &[u8], start: usize) -> Self {
        let lengths = u64::from_le_bytes(read_word(bytes, start + 1));
        let value = start + LONG_HEADER_BYTES + lengths as u32 as usize;
        Self {
            key: start + LONG_HEADER_BYTES,
            value,
            end: value + (lengths >> 32) as usize,
        }
    }

    #[inline(always)]
    pub(super) fn key(self) -> Range<usize> {
        self.key..self.value
    }

    #[inline(always)]
    pub(super) fn value(self) -> Range<usize> {
        self.value..self.end
    }
}

/// Calls `work` with a buffer that starts with the record at `start`, and its fields there.
///
/// `work` is compiled a second time for a short record, with almost no bounds checks.
#[inline(always)]
pub(super) fn with_record<T>(
    bytes: &[u8],
    start: usize,
    work: impl FnOnce(&[u8], RecordOffsets) -> T,
) -> T {
    const WINDOW_BYTES: usize = 2 * (1 << u8::BITS) + 2 * PADDING_BYTES;
    let bytes = &bytes[start..];
    match bytes.first_chunk::<WINDOW_BYTES>() {
        Some(window) if window[0] != LONG_HEADER_TAG => {
            work(window, RecordOffsets::parse(window, 0))
        }
        _ => work(bytes, RecordOffsets::parse(bytes, 0)),
    }
}

/// The length of a record with these fields.
#[inline(always)]
pub(super) fn get_record_size(key_len: usize, value_len: usize) -> usize {
    let is_short = key_len.max(value_len) < usize::from(LONG_HEADER_TAG);
    key_len + value_len + if is_short { 2 } else { LONG_HEADER_BYTES }
}

/// Writes the header of a record, and returns the offset of its key. Each length must fit in a `u32`.
#[inline(always)]
pub(super) fn write_header(destination: &mut [u8], key_len: usize, value_len: usize) -> usize {
    if key_len.max(value_len) < usize::from(LONG_HEADER_TAG) {
        destination[..2].copy_from_slice(&[key_len as u8, value_len as u8]);
        2
    } else {
        destination[0] = LONG_HEADER_TAG;
        destination[1..LONG_HEADER_BYTES]
            .copy_from_slice(&(key_len as u64 | (value_len as u64) << 32).to_le_bytes());
        LONG_HEADER_BYTES
    }
}

/// Copies a whole record. One of 8 to `8 * WORDS` bytes takes `WORDS` overlapping moves, whatever
/// its length.
#[inline(always)]
pub(super) fn copy_exactly<const WORDS: usize>(destination: &mut [u8], source: &[u8]) {
    if (8..=8 * WORDS).contains(&source.len()) {
        let destination = &mut destination[..source.len()];
        let last = source.len() - 8;
        for word in 0..WORDS {
            let offset = last.min(8 * word);
            destination[offset..][..8].copy_from_slice(&source[offset..][..8]);
        }
    } else {
        copy(destination, source);
    }
}

#[inline(always)]
pub(super) fn read_word(bytes: &[u8], offset: usize) -> [u8; 8] {
    (bytes[offset..][..8].try_into()).expect("the slice has 8 bytes")
}

/// The first eight bytes, zero-padded, as a big-endian number.
pub(super) fn read_prefix_word(key: &[u8]) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|index| {
        key.get(index).copied().unwrap_or(0)
    }))
}

/// Bytes of a field that one digit holds.
pub(super) const DIGIT_BYTES: usize = 7;

/// The start of `bytes[field]` as a number that orders as the field does: seven bytes, then how
/// many remain, up to eight. `bytes` needs eight bytes of padding.
#[inline(always)]
pub(super) fn read_digit(bytes: &[u8], field: Range<usize>) -> u64 {
    static DIGIT_MASKS: [u64; 9] = {
        let mut masks = [!0xFF; 9];
        let mut len = 0;
        while len < DIGIT_BYTES {
            masks[len] = !(u64::MAX >> (8 * len));
            len += 1;
        }
        masks
    };
    let len = (field.end - field.start).min(8);
    u64::from_be_bytes(read_word(bytes, field.start)) & DIGIT_MASKS[len] | len as u64
}

/// Whether the field continues after this digit. If not, equal digits mean equal fields.
#[inline(always)]
pub(super) fn has_more_bytes(digit: u64) -> bool {
    digit as u8 > DIGIT_BYTES as u8
}

pub(super) fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let words = a.chunks_exact(8).zip(b.chunks_exact(8));
    let word_prefix_len = 8 * words.take_while(|(a, b)| a == b).count();
    let bytes = a[word_prefix_len..].iter().zip(&b[word_prefix_len..]);
    word_prefix_len + bytes.take_while(|(a, b)| a == b).count()
}
