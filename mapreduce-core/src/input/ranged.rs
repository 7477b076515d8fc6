//! A large uncompressed file, whose byte ranges the workers read in parallel.
//!
//! A split owns the records that start in its range, and reads past its end to complete the last.
//! It assumes that its first record follows its first line break. Inside quotes that is wrong, so
//! for quoted formats the [`SplitBoundary`] must confirm the offset, or the batch is scanned again.

use std::ops::Range;
use std::sync::Arc;

use super::stream::Stream;
use crate::batch::split_boundary::{BoundaryGuard, SplitBoundary};
use crate::batch::text::LinesBefore;
use crate::error::Result;
use crate::format::file_format::{RecordSource, Split};
use crate::format::input_batch::{FileContext, InputBatch};
use crate::format::scan::lines::find_next_line;
use crate::storage::error::read_error;
use crate::storage::source::{ExactLengthReader, ReadAt, SequentialReader};

/// Read past the end of a range, so that one call usually completes its last record.
const READ_AHEAD_BYTES: usize = 2048;

pub(super) struct RangedSource {
    file: Arc<RangedFile>,
    split_bytes: usize,
    next_offset: u64,
    next_boundary: Arc<SplitBoundary>,
}

struct RangedFile {
    file_context: FileContext,
    ranges: Arc<dyn ReadAt>,
    /// From the offset of the first record to the listed length.
    record_range: Range<u64>,
    /// The rows above the header, which the first split counts as skipped.
    leading_rows: u64,
}

impl RangedSource {
    /// Splits the records that follow the header of a newly opened `stream`.
    pub(super) fn new(
        stream: Stream,
        ranges: Arc<dyn ReadAt>,
        length: u64,
        split_bytes: usize,
    ) -> Self {
        Self {
            split_bytes,
            next_offset: stream.position.offset,
            next_boundary: SplitBoundary::resolved(stream.position),
            file: Arc::new(RangedFile {
                record_range: stream.position.offset..length,
                leading_rows: stream.leading_rows,
                file_context: stream.file_context,
                ranges,
            }),
        }
    }
}

impl RecordSource for RangedSource {
    fn next_split(&mut self, _: &mut InputBatch) -> Result<Option<Box<dyn Split>>> {
        let start = self.next_offset;
        self.next_offset = (start + self.split_bytes as u64).min(self.file.record_range.end);
        if start >= self.next_offset {
            return Ok(None);
        }
        let file = self.file.clone();
        let range = start..self.next_offset;
        let mut guard = BoundaryGuard::new(&mut self.next_boundary);
        Ok(Some(Box::new(Some(move |batch: &mut InputBatch| {
            let scanned = file.scan_range(&range, &mut guard, batch);
            scanned.inspect_err(|error| guard.fail(error.clone()))?;
            batch.finish(file.file_context.record_limit)
        }))))
    }
}

impl RangedFile {
    fn scan_range(
        &self,
        range: &Range<u64>,
        guard: &mut BoundaryGuard,
        batch: &mut InputBatch,
    ) -> Result<()> {
        let is_first = range.start == self.record_range.start;
        // The byte before `range` shows whether a line starts at `range.start`.
        let base = range.start - u64::from(!is_first);
        let stop = (range.end - base) as usize;
        let lines_before = LinesBefore::Chained(guard.start.clone());
        batch.reset_text(&self.file_context, base, lines_before);
        batch.input_bytes = range.end - if is_first { 0 } else { range.start };
        let mut at_end = self.read_more(batch, stop + READ_AHEAD_BYTES)?;

        if is_first {
            batch.skipped_rows = self.leading_rows;
        } else {
            let text = batch.text_mut();
            text.restart(find_next_line(text.buffer.bytes(), stop).unwrap_or(stop));
        }
        batch.scan(stop, at_end);
        if self.file_context.layout.has_quotes() {
            let assumed_start = base + batch.text().scanned.start as u64;
            if batch.text().scanned.end >= stop {
                guard.publish_end(Some(assumed_start), batch.text().end());
            }
            let start = guard.start.wait()?.offset;
            if start != assumed_start {
                batch.text_mut().restart((start - base) as usize);
                batch.scan(stop, at_end);
            }
        }
        while batch.text().scanned.end < stop {
            let byte_count = batch.reserve_next_read(at_end, self.file_context.record_limit)?;
            at_end = self.read_more(batch, byte_count)?;
            batch.scan(stop, at_end);
        }
        guard.publish_end(None, batch.text().end());
        Ok(())
    }

    /// Appends up to `byte_count` bytes to `batch`. Returns whether it reached the end of the file.
    fn read_more(&self, batch: &mut InputBatch, byte_count: usize) -> Result<bool> {
        let text = batch.text_mut();
        let offset = text.base_offset + text.buffer.len() as u64;
        let ranges = self.ranges.clone();
        let mut reader = ExactLengthReader {
            reader: SequentialReader { ranges, offset },
            remaining: self.record_range.end - offset,
        };
        let filled = text.buffer.fill(&mut reader, byte_count);
        filled.map_err(|cause| read_error(&self.file_context.path, cause))?;
        Ok(reader.remaining == 0)
    }
}
