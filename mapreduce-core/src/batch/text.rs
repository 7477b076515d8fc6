//! Indexed text: the bytes of whole records, with their offsets.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use bumpalo::Bump;
use encoding_rs::Encoding;

use super::split_boundary::{Position, SplitBoundary};
use super::text_buffer::TextBuffer;
use super::text_index::{TextIndex, count_lines};

/// Its buffers are reused from one batch to the next.
#[derive(Default)]
pub(crate) struct TextBatch {
    pub(crate) buffer: TextBuffer,
    pub(crate) index: TextIndex,
    pub(crate) options: CellOptions,
    /// Whether some record may be misquoted or not be UTF-8.
    pub(crate) needs_validation: bool,
    /// Whether every cell is exactly the bytes between its delimiters, with no quotes or padding.
    pub(crate) has_verbatim_cells: bool,
    /// Holds unescaped strings, so that records can borrow them.
    pub(crate) arena: Bump,
    /// The offset of `buffer` in its file.
    pub(crate) base_offset: u64,
    /// The part of `buffer` that `index` covers.
    pub(crate) scanned: Range<usize>,
    pub(crate) lines_before: LinesBefore,
    /// An offset in `buffer` and the number of lines from `scanned.start` to it, so that
    /// [`Self::find_line_number`] does not count them again for each bad record.
    line_cursor: Cell<(usize, u64)>,
}

/// How the cells of a batch are written.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CellOptions {
    pub(crate) quotes: bool,
    /// Whether spaces around a cell are not part of it.
    pub(crate) padded: bool,
    /// Whether quotes enclose every cell, and so do not mark a string.
    pub(crate) quotes_all_cells: bool,
    /// Whether a cell that is read as a `serde_json::Value` may be a JSON string or `null`.
    pub(crate) has_json_values: bool,
    pub(crate) decimal_comma: Option<bool>,
    pub(crate) transcoded_from: Option<&'static Encoding>,
}

/// How many lines of the file precede a batch.
#[derive(Default)]
pub(crate) enum LinesBefore {
    #[default]
    Unknown,
    Known(u64),
    /// Known once the preceding splits have been scanned.
    Chained(Arc<SplitBoundary>),
}

impl TextBatch {
    #[inline(always)]
    pub(crate) fn record_range(&self, index: usize) -> Range<usize> {
        self.index.records[index].range()
    }

    /// Clears the index, so that the next scan starts at `offset`.
    pub(crate) fn restart(&mut self, offset: usize) {
        self.index.clear();
        self.scanned = offset..offset;
        self.line_cursor.take();
    }

    /// The file offset at which scanning stopped, with the line count of this batch alone.
    pub(crate) fn end(&self) -> Position {
        Position {
            offset: self.base_offset + self.scanned.end as u64,
            lines: self.index.line_count,
        }
    }

    /// Returns the line number, from 1, of `offset` in `buffer`.
    pub(crate) fn find_line_number(&self, offset: usize) -> Option<u64> {
        let lines_before = match &self.lines_before {
            LinesBefore::Unknown => return None,
            LinesBefore::Known(line_count) => *line_count,
            LinesBefore::Chained(boundary) => boundary.wait().ok()?.lines,
        };
        let (start, line_count) = match self.line_cursor.get() {
            cursor @ (start, _) if (self.scanned.start..=offset).contains(&start) => cursor,
            _ => (self.scanned.start, 0),
        };
        let line_count = line_count + count_lines(&self.buffer.bytes()[start..offset]);
        self.line_cursor.set((offset, line_count));
        Some(lines_before + line_count + 1)
    }
}
