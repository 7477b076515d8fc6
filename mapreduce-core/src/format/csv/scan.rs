//! The scanner of delimited rows, with or without quotes.
//!
//! A prefix XOR over the mask of quotes marks what lies inside them. That is right only if every
//! opening quote starts a cell, so one that does not (`5" disk`) is taken out of the mask, and the
//! XOR is run again.
//!
//! Each group of chunks goes through three loops: masks, then the offsets of cells, then rows.

use crate::batch::text_index::{Span, TextIndex, count_lines};
use crate::format::scan::simd::ops::{Chunk, Kernel, SimdOps};
use crate::format::scan::simd::{InstructionSet, dispatch};
use crate::format::scan::window::{GROUP_CHUNKS, LineBreakMasker, Window, reserve_offsets};

/// How a table's cells are delimited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    pub(crate) quotes: bool,
    /// Whether spaces around a cell are not part of it, as in `a, "b", c`.
    pub(crate) padded: bool,
}

/// Indexes the complete rows of `window`, and returns the offset after them. At the end of the input,
/// bytes remain only if a quote was never closed.
pub(crate) fn scan_rows(window: Window<'_>, dialect: Dialect, index: &mut TextIndex) -> usize {
    scan_rows_with(window, dialect, index, InstructionSet::Avx512)
}

fn scan_rows_with(
    window: Window<'_>,
    dialect: Dialect,
    index: &mut TextIndex,
    limit: InstructionSet,
) -> usize {
    if window.start >= window.stop {
        return window.start;
    }
    let rows_before = index.rows.len();
    let ((end, quotes), _) = dispatch(RowScanner(window, dialect, index), limit);
    index.misquoted.retain(|&offset| (offset as usize) < end);
    index.has_quotes |= quotes.seen != 0;
    index.has_escapes |= quotes.escapes != 0;
    index.line_count += match quotes.breaks {
        0 => (index.rows.len() - rows_before) as u64,
        _ => count_lines(&window.bytes[window.start..end]),
    };
    end
}

struct RowScanner<'a>(Window<'a>, Dialect, &'a mut TextIndex);

impl Kernel for RowScanner<'_> {
    type Output = (usize, QuoteState);

    #[inline(always)]
    fn run(self, simd: impl SimdOps) -> (usize, QuoteState) {
        let Self(window, dialect, index) = self;
        let mut scanner = DelimiterScanner::new(window, dialect);
        let mut start = window.start;
        let mut cell_count = index.cell_count();
        let mut masks = [0; GROUP_CHUNKS];
        let mut last = [0; 64];
        for (base, chunks) in window.iter_chunk_groups(&mut last) {
            let masks = &mut masks[..chunks.len()];
            let row_count = scanner.find_cell_ends(simd, base, chunks, masks, &mut index.misquoted);

            let cell_ends = reserve_offsets(&mut index.cell_ends, cell_count, masks.len());
            for (&mask, base) in masks.iter().zip((base as u32..).step_by(64)) {
                simd.write_offsets(&mut cell_ends[cell_count..][..64], base, mask);
                cell_count += mask.count_ones() as usize;
            }

            start = index.add_rows(window, dialect, start, row_count, cell_count);
            if start >= window.stop {
                index.rows.truncate(index.records.len());
                return (start, scanner.quotes);
            }
        }
        let end = window.bytes.len();
        if window.at_end && start < end && scanner.quotes.inside == 0 {
            reserve_offsets(&mut index.cell_ends, cell_count, 1)[cell_count] = end as u32;
            index.records.push(Span::new(start, end));
            (index.rows).push(Span::new(index.cell_count(), cell_count + 1));
            start = end;
        }
        (start, scanner.quotes)
    }
}

impl TextIndex {
    /// How many of `cell_ends` belong to a row.
    #[inline(always)]
    fn cell_count(&self) -> usize {
        self.rows.last().map_or(0, |row| row.end as usize)
    }

    /// Groups the cells from `cell_count()` to index `end` into `count` complete rows, the first
    /// of which begins at byte offset `start`. Returns the offset of the next row.
    #[inline(never)]
    fn add_rows(
        &mut self,
        window: Window<'_>,
        dialect: Dialect,
        start: usize,
        count: usize,
        end: usize,
    ) -> usize {
        let first = self.cell_count();
        let previous_len = self.rows.len();
        let cell_ends = self.cell_ends.as_slice();
        let is_break = |&end: &u32| window.bytes[end as usize] != dialect.delimiter;
        // If rows as wide as the last account for every line break, no other cell needs checking.
        let width = self.rows.last().map_or(1, |row| row.range().len()).max(1);
        let uniform_rows = cell_ends[first..end].chunks_exact(width);
        if uniform_rows.len() == count {
            let mut all_are_breaks = true;
            let breaks = uniform_rows
                .map(|row| row[width - 1])
                .inspect(|end| all_are_breaks &= is_break(end));
            let next = window.add_records(&mut self.records, start, breaks);
            if all_are_breaks {
                let span = |row| Span::new(first + row * width, first + (row + 1) * width);
                self.rows.extend((0..count).map(span));
                return next;
            }
            self.records.truncate(previous_len);
        }
        let mut row_end = first;
        let rows = cell_ends[first..end].split_inclusive(is_break).take(count);
        self.rows.extend(rows.map(|row| {
            row_end += row.len();
            Span::new(row_end - row.len(), row_end)
        }));
        let breaks = (self.rows[previous_len..].iter()).map(|row| cell_ends[row.end as usize - 1]);
        window.add_records(&mut self.records, start, breaks)
    }
}

/// Finds the delimiters and line breaks that are not in quotes.
struct DelimiterScanner<'a> {
    window: Window<'a>,
    dialect: Dialect,
    /// Whether no CR or quote has been seen.
    uses_fast_path: bool,
    breaks: LineBreakMasker,
    /// 1 if the previous chunk ended in a delimiter or line break.
    after_boundary: u64,
    quotes: QuoteState,
}

impl<'a> DelimiterScanner<'a> {
    #[inline(always)]
    fn new(window: Window<'a>, dialect: Dialect) -> Self {
        Self {
            window,
            dialect,
            uses_fast_path: true,
            breaks: LineBreakMasker::default(),
            after_boundary: 1,
            quotes: QuoteState::default(),
        }
    }

    /// Fills `masks` with each chunk's mask of cell ends, and returns how many of them end a row.
    #[inline(always)]
    fn find_cell_ends(
        &mut self,
        simd: impl SimdOps,
        base: usize,
        chunks: &[Chunk],
        masks: &mut [u64],
        misquoted: &mut Vec<u32>,
    ) -> usize {
        let Self {
            window, dialect, ..
        } = *self;
        if self.uses_fast_path {
            let special_bytes = [b'\r', if dialect.quotes { b'"' } else { b'\r' }];
            if let Some(row_count) =
                simd.try_mask_ends(chunks, dialect.delimiter, special_bytes, masks)
            {
                self.after_boundary = masks.last().map_or(0, |last| last >> 63);
                return row_count;
            }
            self.uses_fast_path = false;
        }
        let mut row_count = 0;
        let quotes = &mut self.quotes;
        let quote_filter = if dialect.quotes { !0 } else { 0 };
        for (chunk_index, (chunk, mask)) in chunks.iter().zip(masks).enumerate() {
            let base = base + 64 * chunk_index;
            let cr = simd.match_byte(chunk, b'\r');
            let lf = simd.match_byte(chunk, b'\n');
            let mut rows = self.breaks.find_starts(cr, lf);
            let delimiters = simd.match_byte(chunk, dialect.delimiter);
            let mut cells = delimiters | rows;

            let boundaries = delimiters | cr | lf;
            let quote_mask = simd.match_byte(chunk, b'"') & quote_filter;
            if quote_mask | quotes.inside | quotes.just_closed != 0 {
                let cell_starts = boundaries << 1 | self.after_boundary;
                let (inside, after_close) = quotes.find_quoted(quote_mask, cell_starts, |bit| {
                    dialect.padded && starts_padded_cell(window, dialect, base + bit)
                });
                let unexpected = after_close & !(boundaries | quote_mask);
                if unexpected != 0 {
                    record_misquoted(window, dialect, base, unexpected, misquoted);
                }
                quotes.seen |= inside;
                quotes.breaks |= rows & inside;
                rows &= !inside;
                cells &= !inside;
            }
            self.after_boundary = boundaries >> 63;
            *mask = cells;
            row_count += rows.count_ones() as usize;
        }
        row_count
    }
}

/// The quoting state that is carried from one chunk to the next.
#[derive(Default)]
struct QuoteState {
    /// All ones if the chunk ended inside quotes.
    inside: u64,
    /// 1 if it ended with a closing quote.
    just_closed: u64,
    /// Nonzero once an opening quote was seen.
    seen: u64,
    /// Nonzero once a doubled quote was seen.
    escapes: u64,
    /// Nonzero once a quoted line break was seen.
    breaks: u64,
}

impl QuoteState {
    /// Returns the masks of the bytes inside quotes, and of those that follow a closing quote.
    #[inline(always)]
    fn find_quoted(
        &mut self,
        mut quote_mask: u64,
        mut starts: u64,
        opens_cell: impl Fn(usize) -> bool,
    ) -> (u64, u64) {
        loop {
            let inside = prefix_xor(quote_mask) ^ self.inside;
            let closing = quote_mask & !inside;
            let after_close = closing << 1 | self.just_closed;
            let unexpected = quote_mask & inside & !(starts | after_close);
            if unexpected == 0 {
                self.inside = (inside >> 63).wrapping_neg();
                self.just_closed = closing >> 63;
                self.escapes |= quote_mask & after_close;
                return (inside, after_close);
            }
            let first = unexpected.trailing_zeros() as usize;
            if opens_cell(first) {
                starts |= 1 << first;
            } else {
                quote_mask ^= 1 << first;
            }
        }
    }
}

#[inline(always)]
fn prefix_xor(mut mask: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        mask ^= mask << shift;
    }
    mask
}

/// Whether `bytes` reach the edge of a cell with nothing but spaces.
fn has_only_spaces_to_edge<'a>(mut bytes: impl Iterator<Item = &'a u8>, dialect: Dialect) -> bool {
    let edge = bytes.find(|&&byte| byte != b' ' || byte == dialect.delimiter);
    edge.is_none_or(|edge| [dialect.delimiter, b'\n', b'\r'].contains(edge))
}

fn starts_padded_cell(window: Window<'_>, dialect: Dialect, offset: usize) -> bool {
    has_only_spaces_to_edge(window.bytes[window.start..offset].iter().rev(), dialect)
}

#[cold]
fn record_misquoted(
    window: Window<'_>,
    dialect: Dialect,
    base: usize,
    unexpected: u64,
    misquoted: &mut Vec<u32>,
) {
    let offsets = (0..64)
        .filter(|bit| unexpected >> bit & 1 == 1)
        .map(|bit| base + bit);
    let is_text =
        |&offset: &usize| !has_only_spaces_to_edge(window.bytes.iter().skip(offset), dialect);
    misquoted.extend(offsets.filter(is_text).map(|offset| offset as u32));
}

#[cfg(test)]
mod tests {
    use std::io::{Write, stderr};

    use proptest::prelude::*;
    use proptest::test_runner::TestRunner;

    use super::*;
    use crate::util::testing::seeded_config;

    fn assert_matches_portable(instruction_set: InstructionSet) {
        let dialect = Dialect {
            delimiter: b',',
            quotes: true,
            padded: false,
        };
        let empty = Window {
            bytes: b"",
            start: 0,
            stop: usize::MAX,
            at_end: true,
        };
        if dispatch(
            RowScanner(empty, dialect, &mut TextIndex::default()),
            instruction_set,
        )
        .1 != instruction_set
        {
            // The test harness captures `eprintln!`, but not a direct write.
            let warning =
                format!("\nWARNING: NOT TESTED: this processor has no {instruction_set:?}\n");
            return stderr().write_all(warning.as_bytes()).unwrap();
        }
        let inputs = (
            ",{0,70}[aaa,\n]{0,200}[a,,\"\" \r\né¬]{0,200}",
            any::<bool>(),
        );
        let result = TestRunner::new(seeded_config(500)).run(&inputs, |(text, padded)| {
            let [expected, actual] = [InstructionSet::Portable, instruction_set].map(|limit| {
                let window = Window {
                    bytes: text.as_bytes(),
                    ..empty
                };
                let mut index = TextIndex::default();
                let end = scan_rows_with(window, Dialect { padded, ..dialect }, &mut index, limit);
                index.cell_ends.truncate(index.cell_count());
                (end, index.rows, index.cell_ends, index.misquoted)
            });
            prop_assert_eq!(actual, expected);
            Ok(())
        });
        result.unwrap();
    }

    #[test]
    fn avx2_scanner_matches_portable() {
        assert_matches_portable(InstructionSet::Avx2);
    }

    #[test]
    fn avx512_scanner_matches_portable() {
        assert_matches_portable(InstructionSet::Avx512);
    }
}
