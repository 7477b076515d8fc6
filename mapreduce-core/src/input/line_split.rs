//! A byte range of a file's lines that an external reader supplies, as Hadoop does for a map task.
//!
//! Each line is assumed to be a record. A quoted line break, in this split or before it, invalidates
//! that assumption, so [`LineSplit`] tracks whether an error may be caused by the split itself.

use std::io::{self, Read};
use std::rc::Rc;

use super::split_queue::{SplitQueue, make_unique};
use super::stream::Stream;
use crate::batch::split_boundary::Position;
use crate::batch::text::LinesBefore;
use crate::error::{Error, ErrorKind, Result};
use crate::format::input_batch::InputBatch;
use crate::format::input_file::InputFile;
use crate::format::layout::{HeaderCache, Layout};
use crate::format::reads::{Reads, Shape};

pub(crate) struct LineSplit {
    stream: Stream,
    batch: Rc<InputBatch>,
    /// True until the first batch is read, if its first lines could continue a quoted cell.
    may_start_in_quotes: bool,
    may_be_missplit: bool,
}

impl LineSplit {
    /// Whether the name and settings of `file` allow it to be read in splits.
    pub(crate) fn supports_file(file: &InputFile, reads: &Reads) -> bool {
        let is_utf8 = file.settings.text_encoding().ok() == Some(encoding_rs::UTF_8);
        is_utf8 && file.compression.is_none() && !matches!(reads.shape(), Shape::Document { .. })
    }

    /// Reads `text` as the lines from byte `offset` on of the only file in `queue`, which supplies
    /// the header. Returns `None` if the start of the file shows that it cannot be split.
    pub(crate) fn open(
        queue: &SplitQueue,
        mut text: Box<dyn Read + Send>,
        offset: u64,
        is_first: bool,
    ) -> Result<Option<Self>> {
        let file = &queue.listing.files()[0];
        let stream_options = &queue.stream_options;
        let read_error = |cause| file.error(cause);
        let mut layout = Layout::Lines;
        let mut start = Position::default();
        if is_first || !matches!(stream_options.shape, Shape::Lines | Shape::Bytes) {
            let contents = file.open().map_err(read_error)?;
            let head = Stream::open(
                file,
                0,
                contents,
                stream_options,
                &mut HeaderCache::default(),
            )?;
            if head.file_context.cell_options.transcoded_from.is_some()
                || !is_first && offset < head.position.offset
            {
                return Ok(None);
            }
            layout = head.file_context.layout;
            start = head.position;
            queue.check_header(&file.path, &layout)?;
        }
        if is_first {
            let mut header = text.by_ref().take(start.offset.saturating_sub(offset));
            io::copy(&mut header, &mut io::sink()).map_err(read_error)?;
        } else {
            start = Position { offset, lines: 0 };
        }
        let may_start_in_quotes = !is_first && layout.has_quotes();
        let leading_rows = if is_first {
            layout.count_leading_rows(start)
        } else {
            0
        };
        let mut stream = Stream::resume(text, file, layout, start.offset, &stream_options.options);
        stream.position = start;
        stream.counts_lines = is_first;
        stream.leading_rows = leading_rows;
        Ok(Some(Self {
            stream,
            batch: Rc::new(InputBatch::new(None)),
            may_start_in_quotes,
            may_be_missplit: false,
        }))
    }

    /// Returns the next batch. Its line numbers are relative to the start of the split.
    pub(crate) fn next_batch(&mut self) -> Result<Option<Rc<InputBatch>>> {
        if self.stream.is_finished() {
            return Ok(None);
        }
        let lines_before = self.line_count();
        let batch = make_unique(&mut self.batch);
        let scanned = self.stream.scan_batch(batch, usize::MAX);
        let file_context = &self.stream.file_context;
        if file_context.layout.has_quotes()
            && (scanned.is_err() || batch.text().index.line_count > batch.len() as u64)
        {
            self.may_be_missplit = true;
            scanned?;
            let message = format!("{} has a line break in quotes", batch.path());
            return Err(Error::new(ErrorKind::Input, message));
        }
        scanned?;
        if std::mem::take(&mut self.may_start_in_quotes) {
            let has_unpaired_quote = |line| memchr::memchr_iter(b'"', line).count() % 2 == 1;
            let mut lines = batch.text().buffer.bytes().split(|&byte| byte == b'\n');
            self.may_be_missplit = lines.any(has_unpaired_quote);
        }
        batch.finish(file_context.record_limit)?;
        batch.text_mut().lines_before = LinesBefore::Known(lines_before);
        Ok(Some(self.batch.clone()))
    }

    /// Whether an error may be caused by splitting the file, and not by its contents.
    pub(crate) fn may_be_missplit(&self) -> bool {
        self.may_be_missplit
    }

    /// The number of lines read so far.
    pub(crate) fn line_count(&self) -> u64 {
        self.stream.position.lines
    }
}
