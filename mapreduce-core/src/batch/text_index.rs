//! The offsets of the records and cells in a batch of text.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    #[inline(always)]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    #[inline(always)]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Default)]
pub(crate) struct TextIndex {
    /// Each record, without its line break.
    pub(crate) records: Vec<Span>,
    /// For each record that has cells, its range in `cell_ends`.
    pub(crate) rows: Vec<Span>,
    /// The offset of the delimiter or line break after each cell. Entries outside `rows` are scratch
    /// space for the scanner.
    pub(crate) cell_ends: Vec<u32>,
    /// Ascending offsets of text that follows a closing quote.
    pub(crate) misquoted: Vec<u32>,
    /// Whether any cell may be in quotes.
    pub(crate) has_quotes: bool,
    /// Whether any cell may hold a doubled quote.
    pub(crate) has_escapes: bool,
    /// The number of lines scanned, including blank ones and those inside quotes.
    pub(crate) line_count: u64,
}

impl TextIndex {
    pub(crate) fn clear(&mut self) {
        self.records.clear();
        self.rows.clear();
        self.misquoted.clear();
        self.line_count = 0;
        self.has_quotes = false;
        self.has_escapes = false;
    }
}

/// Counts the line breaks in `bytes`: LF, CRLF or CR.
pub(crate) fn count_lines(bytes: &[u8]) -> u64 {
    let is_lone_cr = |&offset: &usize| bytes.get(offset + 1) != Some(&b'\n');
    let lone_cr_count = memchr::memchr_iter(b'\r', bytes).filter(is_lone_cr).count();
    (memchr::memchr_iter(b'\n', bytes).count() + lone_cr_count) as u64
}
