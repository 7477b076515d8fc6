//! Reads a text file sequentially: decompression, transcoding, the header, and then batches.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::{Encoding, UTF_8};

use super::ReadOptions;
use super::decoder_budget::DecoderBudget;
use super::pipe::Pipe;
use super::split_sizer::SplitSizer;
use super::transcode::Transcoder;
use crate::batch::split_boundary::Position;
use crate::batch::text::LinesBefore;
use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind, Result};
use crate::format::file_format::{RecordSource, Split};
use crate::format::input_batch::{FileContext, InputBatch};
use crate::format::input_file::InputFile;
use crate::format::kind::InputFormat;
use crate::format::layout::{HeaderCache, Layout};
use crate::format::reads::Shape;
use crate::format::ser::UTF_8_BOM;
use crate::storage::error::read_error;
use crate::storage::source::{BLOCK_BYTES, Contents, ExactLengthReader, SequentialReader};

/// The length of the first read, which is inspected for a byte order mark and a header.
const HEAD_BYTES: usize = 64 << 10;

/// The parameters that every [`Stream`] of a stage is opened with.
pub(super) struct StreamOptions {
    pub(super) shape: Shape,
    pub(super) options: ReadOptions,
    pub(super) decoders: DecoderBudget,
    pub(super) cancel_tokens: [Cancel; 2],
}

impl StreamOptions {
    pub(super) fn block_bytes(&self, file: &InputFile) -> usize {
        let max_bytes = file.range_size();
        (self.options.split_bytes).map_or(max_bytes, |bytes| bytes.clamp(1, max_bytes))
    }
}

pub(super) struct Stream {
    pub(super) file_context: FileContext,
    /// Supplies UTF-8 text. `None` after its end, which frees the decoder.
    reader: Option<Box<dyn Read + Send>>,
    /// Text that has been read from `reader` but is not yet in a batch.
    lookahead: Cursor<Vec<u8>>,
    /// The position of the next record.
    pub(super) position: Position,
    /// Whether `position.lines` is relative to the start of the file.
    pub(super) counts_lines: bool,
    /// The rows above the header, until they are added to a batch's `skipped_rows`.
    pub(super) leading_rows: u64,
    /// Stored bytes that have been read but not yet added to a batch's `input_bytes`.
    unreported_bytes: Arc<AtomicU64>,
    is_finished: bool,
}

impl Stream {
    /// Opens `file`, which has `file_index` in the listing, and reads past its header.
    pub(super) fn open(
        file: &InputFile,
        file_index: usize,
        contents: Contents,
        stream_options: &StreamOptions,
        header_cache: &mut HeaderCache,
    ) -> Result<Self> {
        let to_error = |cause| file.error(cause);
        let unreported_bytes = Arc::default();
        let mut reader = open_decompressed(file, contents, &unreported_bytes, stream_options)
            .map_err(to_error)?;
        let mut head = Vec::new();
        let mut at_end =
            read_more(&mut head, &mut reader, file.length, HEAD_BYTES).map_err(to_error)?;
        check_not_binary(file, stream_options.shape, &head)?;

        let (encoding, bom_length) = match stream_options.shape {
            Shape::Document { text: false } => (UTF_8, 0),
            Shape::Bytes
                if file.settings.has_explicit_encoding(UTF_8) && !head.starts_with(UTF_8_BOM) =>
            {
                (UTF_8, 0)
            }
            _ => Encoding::for_bom(&head).unwrap_or((file.settings.text_encoding()?, 0)),
        };
        head.drain(..bom_length);
        let transcoded = (encoding != UTF_8).then_some(encoding);
        if transcoded.is_some() {
            let stored = Cursor::new(std::mem::take(&mut head)).chain(reader);
            reader = Box::new(Transcoder::new(
                BufReader::with_capacity(HEAD_BYTES, stored),
                encoding,
            ));
            at_end =
                read_more(&mut head, &mut reader, file.length, HEAD_BYTES).map_err(to_error)?;
        }

        let record_limit = stream_options.options.record_limit();
        let (layout, mut start) = loop {
            if let Some(found) = header_cache.resolve(file, stream_options.shape, &head, at_end)? {
                break found;
            }
            if head.len() > record_limit {
                let message = format!(
                    "{}:1: found no header in the first {record_limit} bytes; \
                     `--max-record-size` raises that limit",
                    file.path
                );
                return Err(Error::new(ErrorKind::Input, message));
            }
            let byte_count = head.len();
            at_end = read_more(&mut head, &mut reader, None, byte_count).map_err(to_error)?;
        };
        let mut lookahead = Cursor::new(head);
        lookahead.set_position(start.offset);
        let block_bytes = stream_options.block_bytes(file);
        let mut file_context =
            FileContext::new(file, file_index, layout, record_limit, block_bytes);
        file_context.cell_options.transcoded_from = transcoded;
        let leading_rows = file_context.layout.count_leading_rows(start);
        if transcoded.is_none() {
            start.offset += bom_length as u64;
        }
        Ok(Self {
            leading_rows,
            file_context,
            reader: (!at_end).then_some(reader),
            lookahead,
            position: start,
            counts_lines: true,
            unreported_bytes,
            is_finished: false,
        })
    }

    /// Reads `text` as the records of `file` from byte `offset` on, under a layout that was
    /// resolved elsewhere.
    pub(super) fn resume(
        text: Box<dyn Read + Send>,
        file: &InputFile,
        layout: Layout,
        offset: u64,
        options: &ReadOptions,
    ) -> Self {
        let unreported_bytes = Arc::<AtomicU64>::default();
        let block_bytes = options.split_bytes.unwrap_or(BLOCK_BYTES);
        Self {
            file_context: FileContext::new(file, 0, layout, options.record_limit(), block_bytes),
            reader: Some(Box::new(CountingReader(text, unreported_bytes.clone()))),
            lookahead: Cursor::default(),
            position: Position { offset, lines: 0 },
            counts_lines: offset == 0,
            leading_rows: 0,
            unreported_bytes,
            is_finished: false,
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Fills `batch` with the next records; the last batch may be empty.
    pub(super) fn read(&mut self, batch: &mut InputBatch) -> Result<()> {
        self.scan_batch(batch, usize::MAX)?;
        batch.finish(self.file_context.record_limit)
    }

    /// The sequential part of [`read`](Self::read), for the records that start within `max_bytes`.
    pub(super) fn scan_batch(&mut self, batch: &mut InputBatch, max_bytes: usize) -> Result<()> {
        let lines_before = if self.counts_lines {
            LinesBefore::Known(self.position.lines)
        } else {
            LinesBefore::Unknown
        };
        batch.reset_text(&self.file_context, self.position.offset, lines_before);
        batch.skipped_rows = std::mem::take(&mut self.leading_rows);
        let mut byte_count = self.file_context.block_bytes.min(max_bytes);
        // Completing a record reads ahead, which must not enlarge a batch that `max_bytes` limits.
        let stop = if byte_count == max_bytes {
            max_bytes
        } else {
            usize::MAX
        };
        loop {
            let at_end = batch
                .text_mut()
                .buffer
                .fill(self, byte_count)
                .map_err(|cause| read_error(&self.file_context.path, cause))?;
            batch.scan(stop, at_end);
            self.is_finished = at_end && batch.text().scanned.end == batch.text().buffer.len();
            if self.is_finished || !batch.text().scanned.is_empty() {
                break;
            }
            byte_count = batch.reserve_next_read(at_end, self.file_context.record_limit)?;
        }
        self.unread(&batch.text().buffer.bytes()[batch.text().scanned.end..]);
        self.position = Position {
            lines: self.position.lines + batch.text().index.line_count,
            ..batch.text().end()
        };
        batch.input_bytes = self.unreported_bytes.swap(0, Ordering::Relaxed);
        Ok(())
    }

    /// Pushes back `bytes`, the last that were read, so that the next read returns them.
    fn unread(&mut self, bytes: &[u8]) {
        let consumed = self.lookahead.position();
        if consumed < self.lookahead.get_ref().len() as u64 {
            self.lookahead.set_position(consumed - bytes.len() as u64);
        } else {
            self.lookahead = Cursor::new(bytes.to_vec());
        }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.lookahead.read(buffer)?, &mut self.reader) {
            (0, Some(reader)) => {
                let count = reader.read(buffer)?;
                if count == 0 {
                    self.reader = None;
                }
                Ok(count)
            }
            (count, _) => Ok(count),
        }
    }
}

/// Shares a [`Stream`] among the workers, one batch for each split.
pub(super) struct SequentialSource {
    pub(super) stream: Stream,
    pub(super) sizer: SplitSizer,
}

impl RecordSource for SequentialSource {
    fn next_split(&mut self, batch: &mut InputBatch) -> Result<Option<Box<dyn Split>>> {
        if self.stream.is_finished() {
            return Ok(None);
        }
        let max_bytes = self.sizer.max_split_bytes(self.stream.position.offset);
        self.stream.scan_batch(batch, max_bytes)?;
        let record_limit = self.stream.file_context.record_limit;
        let finish = move |batch: &mut InputBatch| batch.finish(record_limit);
        Ok(Some(Box::new(Some(finish))))
    }
}

/// Fails if `head` has a binary format's magic number, unless the user asked for bytes or text.
fn check_not_binary(file: &InputFile, shape: Shape, head: &[u8]) -> Result<()> {
    if let Some(format) = InputFormat::from_magic_number(head)
        && file.settings.format.is_none()
        && !matches!(shape, Shape::Bytes | Shape::Document { .. })
    {
        let path = &file.path;
        let message =
            format!("{path} is a {format} file, not text; pass `--input-format {format}`");
        return Err(Error::new(ErrorKind::Input, message));
    }
    Ok(())
}

/// Returns the decompressed bytes of `file`, and counts the stored ones in `unreported_bytes`.
fn open_decompressed(
    file: &InputFile,
    contents: Contents,
    unreported_bytes: &Arc<AtomicU64>,
    stream_options: &StreamOptions,
) -> io::Result<Box<dyn Read + Send>> {
    let mut reader: Box<dyn Read + Send> = match contents {
        Contents::Ranges(ranges) => Box::new(SequentialReader { ranges, offset: 0 }),
        Contents::Stream(reader) => {
            Box::new(Pipe::spawn(reader, stream_options.cancel_tokens.clone())?)
        }
    };
    let mut buffer_bytes = file.range_size();
    if let Some(remaining) = file.length {
        reader = Box::new(ExactLengthReader { reader, remaining });
        buffer_bytes = remaining.clamp(1, buffer_bytes as u64) as usize;
    }
    let reader = CountingReader(reader, unreported_bytes.clone());
    let buffered = |reader| BufReader::with_capacity(buffer_bytes, reader);
    match file.compression {
        Some(compression) => {
            compression.create_decoder(buffered(reader), stream_options.decoders.window)
        }
        None if buffer_bytes > BLOCK_BYTES => Ok(Box::new(buffered(reader))),
        None => Ok(Box::new(reader)),
    }
}

/// Appends up to `count` bytes of `reader` to `head`. Returns whether `reader` reached its end.
fn read_more(
    head: &mut Vec<u8>,
    reader: &mut dyn Read,
    length_hint: Option<u64>,
    count: usize,
) -> io::Result<bool> {
    head.reserve(length_hint.map_or(0, |length| length.min(count as u64) as usize));
    Ok(reader.take(count as u64).read_to_end(head)? < count)
}

struct CountingReader(Box<dyn Read + Send>, Arc<AtomicU64>);

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
