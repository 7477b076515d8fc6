//! Writes rows in Hadoop's text format, and refuses those that would read back differently.

use std::ops::Range;

use serde::Serialize;

use crate::format::json::value_ser;
use crate::format::ser::flatten;
use crate::format::ser::flatten::CellWriter;
use crate::format::ser::{
    Integer, SerializeError, SerializeResult, write_float, write_integer_with_suffix,
};
use crate::util::buffer::{ByteBuf, ByteStringArray};

#[inline]
pub(crate) fn write(
    out: &mut ByteBuf,
    key: &impl Serialize,
    value: &impl Serialize,
) -> SerializeResult {
    finish_row(out, out.len(), key, value)
}

/// Writes a row whose key is `keys[key_range]`, from [`keys_to_tsv`]. `keys` includes its padding.
#[inline(always)]
pub(crate) fn write_preformatted(
    out: &mut ByteBuf,
    keys: &[u8],
    key_range: Range<usize>,
    value: &impl Serialize,
) -> SerializeResult {
    let start = out.len();
    out.extend_padded(keys, key_range);
    out.push(b'\t');
    finish_row(out, start, &(), value)
}

/// Writes the rest of the row that begins at `start`. Each cell so far ends in a tab.
#[inline(always)]
fn finish_row(
    out: &mut ByteBuf,
    start: usize,
    key: &impl Serialize,
    value: &impl Serialize,
) -> SerializeResult {
    let mut row = TextRowWriter {
        out,
        first_tab_cell_end: usize::MAX,
    };
    flatten::write_record(&mut row, key, value)?;
    let end = row.out.len();
    if row.first_tab_cell_end < end {
        return Err(ambiguity_error("a tab before the last column"));
    }
    // The last cell's tab becomes the line break.
    match row.out.as_mut_slice().last_mut() {
        Some(tab) if end > start => *tab = b'\n',
        _ => row.out.push(b'\n'),
    }
    Ok(())
}

/// Converts encoded `keys` of `string_count` strings each to cells, in place. Returns false if a
/// string contains a control character.
///
/// Only the zero bytes between the strings change, so this takes two vectorized passes over a batch,
/// whereas decoding each key would take several mispredicted branches.
pub(super) fn keys_to_tsv(keys: &mut ByteStringArray, string_count: usize) -> bool {
    let separator_count = keys.len() * (string_count - 1);
    let bytes = keys.bytes_mut().as_mut_slice();
    let count_controls = |chunk: &[u8]| {
        chunk
            .iter()
            .map(|&byte| u8::from(byte <= b'\r'))
            .sum::<u8>()
    };
    let (chunks, rest) = bytes.as_chunks::<128>();
    let control_count: usize = chunks
        .iter()
        .map(|chunk| usize::from(count_controls(chunk)))
        .sum();
    let is_convertible = control_count + usize::from(count_controls(rest)) == separator_count;
    if is_convertible && separator_count > 0 {
        bytes.iter_mut().for_each(|byte| *byte = b'\t'.max(*byte));
    }
    is_convertible
}

/// The inverse of [`keys_to_tsv`], for one key.
pub(crate) fn tsv_to_key(cells: &[u8]) -> Vec<u8> {
    let restore_separator = |&byte| if byte == b'\t' { 0 } else { byte };
    cells.iter().map(restore_separator).collect()
}

struct TextRowWriter<'a> {
    out: &'a mut ByteBuf,
    /// The end offset in `out` of the first cell that contains a tab; `usize::MAX` if none does.
    first_tab_cell_end: usize,
}

impl CellWriter for TextRowWriter<'_> {
    const FLATTENS_FIELDS: bool = true;

    #[inline(always)]
    fn write_text(&mut self, text: &str) -> SerializeResult {
        self.write_bytes(text.as_bytes())
    }

    #[inline(always)]
    fn write_bytes(&mut self, bytes: &[u8]) -> SerializeResult {
        let (tab, cell) = self
            .out
            .spare_capacity_mut(bytes.len() + 1)
            .split_last_mut()
            .expect("the slice includes the byte for the tab");
        *tab = b'\t';
        let has_control = copy_finding_controls(cell, bytes);
        self.out.advance(bytes.len() + 1);
        if has_control && contains_tab(bytes)? {
            self.first_tab_cell_end = self.first_tab_cell_end.min(self.out.len());
        }
        Ok(())
    }

    #[inline]
    fn write_bool(&mut self, value: bool) -> SerializeResult {
        self.out.extend(if value { b"true" } else { b"false" });
        self.write_none()
    }

    #[inline(always)]
    fn write_integer(&mut self, value: impl Integer) -> SerializeResult {
        write_integer_with_suffix(self.out, value, [b'\t']);
        Ok(())
    }

    #[inline]
    fn write_float(&mut self, value: impl zmij::Float) -> SerializeResult {
        write_float(self.out, value);
        self.write_none()
    }

    #[inline(always)]
    fn write_none(&mut self) -> SerializeResult {
        self.out.push(b'\t');
        Ok(())
    }

    fn check_some_empty(&mut self) -> SerializeResult {
        Err(ambiguity_error("`Some(\"\")`, an empty cell like `None`,"))
    }

    fn write_nested<T: Serialize + ?Sized>(&mut self, value: &T) -> SerializeResult {
        value_ser::write(self.out, value)?;
        self.write_none()
    }
}

/// Copies `from` to `to`, and returns whether any byte is at most CR, as tab and LF are.
#[inline(always)]
fn copy_finding_controls(to: &mut [u8], from: &[u8]) -> bool {
    #[inline(always)]
    fn copy_ends<const N: usize>(to: &mut [u8], from: &[u8]) -> [[u8; N]; 2] {
        let tail = from.len() - N;
        let ends = [&from[..N], &from[tail..]]
            .map(|end| <[u8; N]>::try_from(end).expect("the slice has `N` bytes"));
        to[..N].copy_from_slice(&ends[0]);
        to[tail..tail + N].copy_from_slice(&ends[1]);
        ends
    }
    #[inline(always)]
    fn has_control(word: u64) -> bool {
        const ONES: u64 = u64::MAX / 255;
        word.wrapping_sub(ONES * (b'\r' as u64 + 1)) & !word & (ONES << 7) != 0
    }
    let to = &mut to[..from.len()];
    match from.len() {
        0 => false,
        len @ 1..4 => {
            let first = from[0];
            let middle = from[len / 2];
            let last = from[len - 1];
            to[0] = first;
            to[len / 2] = middle;
            to[len - 1] = last;
            first.min(middle).min(last) <= b'\r'
        }
        4..8 => {
            let [head, tail] = copy_ends::<4>(to, from).map(u32::from_ne_bytes);
            has_control(u64::from(head) << 32 | u64::from(tail))
        }
        8..=16 => {
            let [head, tail] = copy_ends::<8>(to, from).map(u64::from_ne_bytes);
            has_control(head) | has_control(tail)
        }
        _ => copy_long(to, from),
    }
}

/// [`copy_finding_controls`] for more than 16 bytes, in a form that compiles to vector instructions.
fn copy_long(to: &mut [u8], from: &[u8]) -> bool {
    to.copy_from_slice(from);
    let mut lowest = *from
        .last_chunk::<16>()
        .expect("`from` has more than 16 bytes");
    for chunk in from.as_chunks::<16>().0 {
        lowest = std::array::from_fn(|lane| lowest[lane].min(chunk[lane]));
    }
    lowest
        .iter()
        .fold(false, |found, &byte| found | (byte <= b'\r'))
}

/// Fails if `cell` contains a line break.
fn contains_tab(cell: &[u8]) -> SerializeResult<bool> {
    if memchr::memchr2(b'\n', b'\r', cell).is_some() {
        return Err(ambiguity_error("a line break"));
    }
    Ok(memchr::memchr(b'\t', cell).is_some())
}

#[cold]
pub(super) fn ambiguity_error(cause: &str) -> SerializeError {
    SerializeError::new(format_args!(
        "{cause} would be misread; `--output-format` csv, jsonl or parquet can hold it"
    ))
}
