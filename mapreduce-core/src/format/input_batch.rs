//! A batch of records with what a mapper needs beside them: their file, layout and deserializer
//! state.

use std::rc::Rc;
use std::sync::Arc;

use super::csv::de::projection;
use super::csv::de::state::DeserializerState;
use super::input_file::InputFile;
use super::layout::Layout;
use super::scan::window::Window;
use crate::batch::RecordBatch;
use crate::batch::bad_record::BadRecord;
use crate::batch::memory_semaphore::MemoryPermit;
use crate::batch::pairs::EncodedPairs;
use crate::batch::text::{CellOptions, LinesBefore, TextBatch};
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct InputBatch {
    pub(crate) records: RecordBatch,
    pub(crate) layout: Layout,
    pub(crate) state: DeserializerState,
    path: Arc<str>,
    /// The index of the file in its listing.
    file_index: usize,
    /// The stored bytes of the file that this batch accounts for.
    pub(crate) input_bytes: u64,
    /// The rows that are not records: titles, blank rows and repeated headers.
    pub(crate) skipped_rows: u64,
    /// Acquired before the text grows for a long record.
    permit: Option<Rc<MemoryPermit>>,
}

/// What the batches of one open text file have in common.
#[derive(Clone)]
pub(crate) struct FileContext {
    pub(crate) path: Arc<str>,
    pub(crate) file_index: usize,
    pub(crate) layout: Layout,
    pub(crate) cell_options: CellOptions,
    pub(crate) record_limit: usize,
    pub(crate) block_bytes: usize,
}

impl FileContext {
    pub(crate) fn new(
        file: &InputFile,
        file_index: usize,
        layout: Layout,
        record_limit: usize,
        block_bytes: usize,
    ) -> Self {
        let mut cell_options = match &layout {
            Layout::Table(table) => table.cell_options,
            _ => CellOptions::default(),
        };
        cell_options.decimal_comma = file.settings.decimal_comma;
        Self {
            path: file.path.clone(),
            file_index,
            layout,
            cell_options,
            record_limit,
            block_bytes,
        }
    }
}

impl InputBatch {
    pub(crate) fn new(permit: Option<Rc<MemoryPermit>>) -> Self {
        Self {
            records: RecordBatch::Pairs(EncodedPairs::default()),
            layout: Layout::Lines,
            state: DeserializerState::default(),
            path: Arc::from("(the previous step)"),
            file_index: 0,
            input_bytes: 0,
            skipped_rows: 0,
            permit,
        }
    }

    /// Creates an empty batch that shares this one's permit.
    pub(crate) fn new_sibling(&self) -> Self {
        Self::new(self.permit.clone())
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub(crate) fn path(&self) -> &Arc<str> {
        &self.path
    }

    #[cold]
    pub(crate) fn bad_record(&self, index: usize, reason: String) -> BadRecord {
        BadRecord {
            path: self.path.clone(),
            line: self.records.find_line_number(index),
            offset: self.records.offset(index),
            reason,
            raw: self.records.bytes(index).to_vec(),
            file: self.file_index,
        }
    }

    /// Resets everything but `records` for another batch of the file at `path`.
    pub(crate) fn reset(&mut self, path: &str, file_index: usize, layout: Layout) {
        if *self.path != *path {
            // A copy, so that cloning an origin does not contend with other cores.
            self.path = path.into();
        }
        self.file_index = file_index;
        self.layout = layout;
        self.state.clear();
        self.input_bytes = 0;
        self.skipped_rows = 0;
    }

    /// Empties a batch that has never been reset for a file, and returns its pairs.
    pub(crate) fn reset_pairs(&mut self) -> &mut EncodedPairs {
        let RecordBatch::Pairs(pairs) = &mut self.records else {
            unreachable!("a new batch holds pairs");
        };
        pairs.clear();
        pairs
    }
}

/// Filling a batch with text: `reset_text`, then `scan` after each read, then `finish`.
impl InputBatch {
    /// Empties the batch for the text of a file from `base_offset` on.
    pub(crate) fn reset_text(
        &mut self,
        file: &FileContext,
        base_offset: u64,
        lines_before: LinesBefore,
    ) {
        // Buffers that grew for a long record are freed.
        let max_bytes = 2 * file.block_bytes + (64 << 10);
        if !matches!(&self.records, RecordBatch::Text(text) if text.buffer.capacity() <= max_bytes)
        {
            self.records = RecordBatch::Text(TextBatch::default());
            self.state = DeserializerState::default();
        }
        self.reset(&file.path, file.file_index, file.layout.clone());
        let text = self.text_mut();
        text.buffer.clear();
        text.arena.reset();
        text.restart(0);
        text.options = file.cell_options;
        text.base_offset = base_offset;
        text.lines_before = lines_before;
    }

    #[inline(always)]
    pub(crate) fn text(&self) -> &TextBatch {
        match &self.records {
            RecordBatch::Text(text) => text,
            _ => unreachable!("`reset_text` was called"),
        }
    }

    pub(crate) fn text_mut(&mut self) -> &mut TextBatch {
        get_text_mut(&mut self.records)
    }

    /// Indexes the unscanned complete records that start before `stop`.
    pub(crate) fn scan(&mut self, stop: usize, at_end: bool) {
        let text = get_text_mut(&mut self.records);
        let window = Window {
            bytes: text.buffer.bytes(),
            start: text.scanned.end,
            stop,
            at_end,
        };
        text.scanned.end = self.layout.scan(window, &mut text.index);
    }

    /// Returns how many bytes to read next for the incomplete record at which the scan stopped, and
    /// reserves them. Fails if the record cannot end within `record_limit` bytes.
    pub(crate) fn reserve_next_read(&self, at_end: bool, record_limit: usize) -> Result<usize> {
        let record_start = self.text().scanned.end;
        let record_len = self.text().buffer.len() - record_start;
        if at_end {
            let reason = "a quote opens in this row and never closes; \
                          pass `--no-quotes` if quotes are ordinary characters here";
            return Err(self.error_at(record_start, reason.into()));
        }
        // The last byte may be the CR that ends the record.
        if record_len > record_limit + 1 {
            return Err(self.record_limit_error(record_start, record_limit));
        }
        let byte_count = (record_len / 2)
            .max(4096)
            .min(record_limit + 2 - record_len);
        if let Some(permit) = &self.permit {
            permit.acquire(record_len + byte_count);
        }
        Ok(byte_count)
    }

    /// Validates the scanned text, removes the rows that are not records, and projects the rest.
    pub(crate) fn finish(&mut self, record_limit: usize) -> Result<()> {
        let TextBatch { scanned, index, .. } = self.text();
        if scanned.len() > record_limit
            && let Some(record) = index
                .records
                .iter()
                .find(|record| record.range().len() > record_limit)
        {
            return Err(self.record_limit_error(record.start as usize, record_limit));
        }
        let text = get_text_mut(&mut self.records);
        let row_count = text.index.records.len();
        if row_count > 0 {
            text.buffer.validate(text.scanned.clone());
            self.layout
                .remove_skipped_rows(text.buffer.bytes(), &mut text.index);
        }
        self.skipped_rows += (row_count - text.index.records.len()) as u64;
        text.has_verbatim_cells = !text.index.has_quotes && !text.options.padded;
        text.needs_validation =
            text.buffer.validated().is_empty() || !text.index.misquoted.is_empty();
        if let Layout::Table(table) = &self.layout {
            projection::project(text, table, &mut self.state);
        }
        Ok(())
    }

    fn record_limit_error(&self, offset: usize, record_limit: usize) -> Error {
        let record_kind = match self.layout {
            Layout::Document => "file",
            _ if self.layout.has_quotes() => "row, whose quote may never close,",
            _ => "line",
        };
        let reason = format!(
            "the {record_kind} at byte {} is longer than the limit of {record_limit} bytes; \
             `--max-record-size` raises it",
            self.text().base_offset + offset as u64
        );
        self.error_at(offset, reason)
    }

    fn error_at(&self, offset: usize, reason: String) -> Error {
        let text = self.text();
        let rest = &text.buffer.bytes()[offset..];
        let record = BadRecord {
            path: self.path.clone(),
            line: text.find_line_number(offset),
            offset: text.base_offset + offset as u64,
            reason,
            raw: rest[..rest.len().min(1024)].to_vec(),
            file: self.file_index,
        };
        Error::new(ErrorKind::Input, record)
    }
}

fn get_text_mut(records: &mut RecordBatch) -> &mut TextBatch {
    match records {
        RecordBatch::Text(text) => text,
        _ => unreachable!("`reset_text` was called"),
    }
}
