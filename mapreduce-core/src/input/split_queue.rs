//! The queue of map tasks that the workers share.
//!
//! | File | Task |
//! |---|---|
//! | small | several whole files |
//! | large and uncompressed | one byte range, which its worker reads |
//! | large and compressed, followed by enough input for the other workers | the whole file |
//! | of a binary format | one split of the format's [`RecordSource`] |
//! | any other: the last compressed file, a pipe, UTF-16 | one batch, read under the queue's lock |
//!
//! [`SplitSizer`] makes the tasks of a small input smaller, so that a slow mapper uses all workers.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use parking_lot::Mutex;

use super::decoder_budget::DecoderBudget;
use super::listing::Listing;
use super::ranged::RangedSource;
use super::split_sizer::SplitSizer;
use super::stream::{SequentialSource, Stream, StreamOptions};
use super::{ReadOptions, pipe};
use crate::batch::memory_semaphore::{MemoryPermit, MemorySemaphore};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::format::binding::PositionalHeader;
use crate::format::file_format::{FormatReader, RecordSource, Split};
use crate::format::input_batch::InputBatch;
use crate::format::input_file::InputFile;
use crate::format::kind::InputFormat;
use crate::format::layout::{HeaderCache, Layout};
use crate::format::reads::{Reads, Shape};
use crate::storage::source::{BLOCK_BYTES, Contents};

/// The cost of opening a file, as the number of bytes that could be mapped in the same time.
const OPEN_COST_BYTES: u64 = 4096;
/// The assumed ratio of decompressed to compressed size.
const COMPRESSION_RATIO: u64 = 4;

pub(crate) struct SplitQueue {
    pub(super) listing: Listing,
    pub(super) stream_options: StreamOptions,
    /// One entry for each format in `listing`; `None` for a text format.
    format_readers: Vec<(InputFormat, Option<Box<dyn FormatReader>>)>,
    positional_header: Mutex<PositionalHeader>,
    sizer: SplitSizer,
    /// The [`estimate_cost`] of all files.
    total_cost: u64,
    state: Mutex<QueueState>,
    thread_count: usize,
    long_record_memory: Arc<MemorySemaphore>,
    reserved_bytes: usize,
    /// Each running [`Task::Files`] holds a clone, so the reference count limits their decoders.
    whole_file_token: Arc<()>,
    /// Cancelled when a [`SplitReader`] is dropped mid-task, to unblock readers waiting on a pipe.
    abandoned: Cancel,
}

struct QueueState {
    next_task: u64,
    next_file: usize,
    /// The [`estimate_cost`] of the files from `next_file` on.
    remaining_cost: u64,
    /// The remaining splits of the file before `next_file`.
    source: Option<Box<dyn RecordSource>>,
}

enum Task {
    /// Whole files: the indices of those not yet opened, the open one, and the `whole_file_token`.
    Files(
        Range<usize>,
        Option<Box<Stream>>,
        #[expect(dead_code, reason = "only counted")] Arc<()>,
    ),
    Split(Box<dyn Split>),
}

/// Estimates the work of mapping `file`, in bytes of text.
fn estimate_cost(file: &InputFile) -> u64 {
    let ratio = file.compression.map_or(1, |_| COMPRESSION_RATIO);
    file.length.unwrap_or(0).min(1 << 48) * ratio + OPEN_COST_BYTES
}

impl SplitQueue {
    /// `memory` is the limit in bytes for all buffers and decoders together.
    pub(crate) fn new(
        listing: &Listing,
        reads: &Reads,
        options: &ReadOptions,
        thread_count: usize,
        memory: usize,
        cancel: &Cancel,
    ) -> Result<Self> {
        let files = listing.files();
        let shape = reads.shape();
        let decoders = DecoderBudget::new(files, thread_count, memory);
        let mut decoder_bytes = decoders.memory;
        let mut format_readers = Vec::new();
        // A document is the file's contents, whatever its format.
        for file in files
            .iter()
            .filter(|_| !matches!(shape, Shape::Document { .. }))
        {
            if let Some(format) = file.format
                && format_readers.iter().all(|(known, _)| *known != format)
            {
                let available = memory.saturating_sub(decoder_bytes);
                let reader = format
                    .load(&file.path)?
                    .create_reader(files, shape, available);
                decoder_bytes += reader.as_ref().map_or(0, |reader| reader.reserved_bytes());
                format_readers.push((format, reader));
            }
        }

        let batch_bytes = files.iter().map(InputFile::range_size).max();
        // A batch's index and its unescaped strings can each be as large as its text. A one-digit
        // cell takes eight times its text once it is projected for a struct.
        let is_struct = matches!(shape, Shape::Struct { .. });
        let worker_bytes = batch_bytes.unwrap_or(BLOCK_BYTES) * if is_struct { 12 } else { 4 };
        let buffer_bytes = thread_count * worker_bytes + pipe::BUFFER_BYTES;
        let long_record_bytes = memory / 8;
        let total_cost = files.iter().map(estimate_cost).sum();
        let abandoned = Cancel::new();
        Ok(Self {
            listing: listing.clone(),
            stream_options: StreamOptions {
                shape,
                options: options.clone(),
                decoders,
                cancel_tokens: [cancel.clone(), abandoned.clone()],
            },
            format_readers,
            positional_header: Mutex::default(),
            sizer: SplitSizer::new(files, thread_count, options.split_bytes),
            total_cost,
            state: Mutex::new(QueueState {
                next_task: 0,
                next_file: 0,
                remaining_cost: total_cost,
                source: None,
            }),
            thread_count,
            long_record_memory: MemorySemaphore::new(long_record_bytes),
            reserved_bytes: buffer_bytes
                + long_record_bytes
                + decoder_bytes
                + listing.memory_bytes(),
            whole_file_token: Arc::default(),
            abandoned,
        })
    }

    /// The memory that all readers may hold together.
    pub(crate) fn reserved_bytes(&self) -> usize {
        self.reserved_bytes
    }

    /// The stored size of the input; `None` if any file is a pipe.
    pub(crate) fn bytes(&self) -> Option<u64> {
        self.listing.total_bytes()
    }

    pub(crate) fn reader(&self) -> SplitReader<'_> {
        let permit = Rc::new(MemoryPermit::new(&self.long_record_memory));
        SplitReader {
            queue: self,
            batch: Rc::new(InputBatch::new(Some(permit.clone()))),
            permit,
            task: None,
            first_read: None,
            header_cache: HeaderCache::default(),
        }
    }

    /// The header that the files read so far have in common, if columns bind by position.
    pub(crate) fn positional_header(&self) -> PositionalHeader {
        self.positional_header.lock().clone()
    }

    /// Fails if columns bind by position, and `layout` names them differently than another file.
    pub(super) fn check_header(&self, path: &str, layout: &Layout) -> Result<()> {
        if self.stream_options.shape.binds_by_name() || layout.header().is_empty() {
            return Ok(());
        }
        self.positional_header.lock().merge(path, layout.header())
    }

    /// The number of tasks claimed so far.
    pub(crate) fn task_count(&self) -> u64 {
        self.state.lock().next_task
    }

    /// Returns the next task and its number. No task follows a failed one.
    fn claim_task(
        &self,
        batch: &mut Rc<InputBatch>,
        permit: &MemoryPermit,
    ) -> Option<(u64, Result<Task>)> {
        let mut state = self.state.lock();
        permit.begin_task(state.next_task);
        let Some(task) = self.plan_task(&mut state, batch).transpose() else {
            permit.end_task();
            return None;
        };
        if task.is_err() {
            state.source = None;
            state.next_file = self.listing.files().len();
        }
        state.next_task += 1;
        Some((state.next_task - 1, task))
    }

    fn plan_task(
        &self,
        state: &mut QueueState,
        batch: &mut Rc<InputBatch>,
    ) -> Result<Option<Task>> {
        loop {
            if let Some(source) = &mut state.source
                && let Some(split) = source.next_split(make_unique(batch))?
            {
                return Ok(Some(Task::Split(split)));
            }
            state.source = None;
            let files = self.take_whole_files(state);
            if !files.is_empty() {
                tracing::debug!(task = state.next_task, ?files, "reading whole files");
                return Ok(Some(Task::Files(
                    files,
                    None,
                    self.whole_file_token.clone(),
                )));
            }
            let Some(file) = self.listing.files().get(state.next_file) else {
                return Ok(None);
            };
            state.source = Some(self.open_source(file, state.next_file)?);
            state.next_file += 1;
            state.remaining_cost -= estimate_cost(file);
        }
    }

    /// Takes the indices of the whole files that form one task; none if the next file is split.
    fn take_whole_files(&self, state: &mut QueueState) -> Range<usize> {
        let first_file = state.next_file;
        let max_cost = self.sizer.max_split_bytes(self.total_cost);
        let mut task_cost = 0;
        for file in &self.listing.files()[first_file..] {
            let is_full = task_cost >= self.stream_options.block_bytes(file).min(max_cost) as u64;
            if is_full || !self.is_unsplit(file, state.remaining_cost) {
                break;
            }
            task_cost += estimate_cost(file);
            state.remaining_cost -= estimate_cost(file);
            state.next_file += 1;
        }
        first_file..state.next_file
    }

    fn is_unsplit(&self, file: &InputFile, remaining_cost: u64) -> bool {
        let Some(length) = file.length else {
            return false;
        };
        let is_compressed = file.compression.is_some();
        let running_tasks = Arc::strong_count(&self.whole_file_token) - 1;
        let max_tasks = self.stream_options.decoders.max_whole_file_tasks;
        let lacks_decoder = is_compressed && max_tasks.is_some_and(|max| running_tasks >= max);
        if self.find_reader(file).is_some() || lacks_decoder {
            return false;
        }
        if matches!(self.stream_options.shape, Shape::Document { .. }) {
            return true;
        }
        if self.is_small(file) {
            return !self.sizer.exceeds_worker_share(length);
        }
        let cost = estimate_cost(file);
        let others_have_work = self.thread_count > 1 && remaining_cost - cost >= cost / 2;
        is_compressed && others_have_work && !self.stream_options.options.has_ordered_sink
    }

    /// Whether `file` is expected to fit in two batches.
    fn is_small(&self, file: &InputFile) -> bool {
        estimate_cost(file) - OPEN_COST_BYTES <= 2 * self.stream_options.block_bytes(file) as u64
    }

    fn find_reader(&self, file: &InputFile) -> Option<&dyn FormatReader> {
        let mut readers = self.format_readers.iter();
        let (_, reader) = readers.find(|(format, _)| Some(*format) == file.format)?;
        reader.as_deref()
    }

    fn open_source(&self, file: &InputFile, file_index: usize) -> Result<Box<dyn RecordSource>> {
        let path = &*file.path;
        let batch_bytes = self.stream_options.block_bytes(file);
        let split_bytes = self.sizer.max_split_bytes(0).min(batch_bytes);
        if let Some(reader) = self.find_reader(file) {
            let length = file.length.filter(|_| split_bytes < batch_bytes);
            let min_splits = length.unwrap_or(0).div_ceil(split_bytes as u64).max(1) as usize;
            tracing::debug!(path, format = ?file.format, min_splits, "splitting by format");
            return reader.open(file, file_index, min_splits);
        }
        let contents = file.open().map_err(|cause| file.error(cause))?;
        // One sequential read of a small file is cheaper than a read for each range.
        let ranges = match &contents {
            Contents::Ranges(ranges) if file.compression.is_none() && !self.is_small(file) => {
                Some(ranges.clone())
            }
            _ => None,
        };
        let header_cache = &mut HeaderCache::default();
        let stream = Stream::open(
            file,
            file_index,
            contents,
            &self.stream_options,
            header_cache,
        )?;
        if let (Some(ranges), Some(length)) = (ranges, file.length)
            && stream.file_context.cell_options.transcoded_from.is_none()
        {
            tracing::debug!(path, length, split_bytes, "splitting into byte ranges");
            return Ok(Box::new(RangedSource::new(
                stream,
                ranges,
                length,
                split_bytes,
            )));
        }
        tracing::debug!(
            path,
            length = file.length,
            split_bytes,
            "splitting sequentially"
        );
        let sizer = self.sizer;
        Ok(Box::new(SequentialSource { stream, sizer }))
    }
}

/// One worker's handle on a [`SplitQueue`].
pub(crate) struct SplitReader<'a> {
    queue: &'a SplitQueue,
    batch: Rc<InputBatch>,
    permit: Rc<MemoryPermit>,
    /// `None` between tasks.
    task: Option<Task>,
    /// The result of reading a split's first batch. That happens as soon as the split is claimed,
    /// because later splits of the file may be waiting for its end offset.
    first_read: Option<Result<bool>>,
    header_cache: HeaderCache,
}

impl SplitReader<'_> {
    /// Claims a task and returns its number. Numbers are consecutive, in input order.
    pub(crate) fn next_task(&mut self) -> Option<u64> {
        self.task = None;
        self.first_read = None;
        self.release_long_record();
        self.permit.end_task();
        let (number, task) = self.queue.claim_task(&mut self.batch, &self.permit)?;
        match task {
            Ok(task) => self.task = Some(task),
            Err(error) => self.first_read = Some(Err(error)),
        }
        if let Some(Task::Split(split)) = &mut self.task {
            self.first_read = Some(split.read_batch(make_unique(&mut self.batch)));
        }
        Some(number)
    }

    /// Returns the current task's next batch. The next call reuses it unless a clone still exists.
    pub(crate) fn next_batch(&mut self) -> Result<Option<Rc<InputBatch>>> {
        let has_batch = self
            .first_read
            .take()
            .unwrap_or_else(|| self.read_batch())?;
        if !has_batch {
            self.task = None;
        } else if self.batch.len() > 0 {
            self.queue
                .check_header(self.batch.path(), &self.batch.layout)?;
        }
        Ok(has_batch.then(|| self.batch.clone()))
    }

    fn read_batch(&mut self) -> Result<bool> {
        if let Some(Task::Files(..)) = self.task {
            self.release_long_record();
        }
        let (indices, stream) = match &mut self.task {
            None => return Ok(false),
            Some(Task::Split(split)) => return split.read_batch(make_unique(&mut self.batch)),
            Some(Task::Files(indices, stream, _)) => (indices, stream),
        };
        stream.take_if(|stream| stream.is_finished());
        if stream.is_none()
            && let Some(index) = indices.next()
        {
            let file = &self.queue.listing.files()[index];
            let contents = file.open().map_err(|cause| file.error(cause))?;
            let stream_options = &self.queue.stream_options;
            let opened = Stream::open(
                file,
                index,
                contents,
                stream_options,
                &mut self.header_cache,
            )?;
            *stream = Some(Box::new(opened));
        }
        match stream {
            Some(stream) => stream.read(make_unique(&mut self.batch)).map(|()| true),
            None => Ok(false),
        }
    }

    fn release_long_record(&mut self) {
        if self.permit.is_held() {
            self.batch = Rc::new(self.batch.new_sibling());
            self.permit.release();
        }
    }
}

impl Drop for SplitReader<'_> {
    fn drop(&mut self) {
        self.permit.end_task();
        if self.task.is_some() {
            self.queue.abandoned.cancel();
        }
    }
}

/// Returns `batch` for refilling, after replacing it with a new one if a clone still exists.
pub(super) fn make_unique(batch: &mut Rc<InputBatch>) -> &mut InputBatch {
    if Rc::get_mut(batch).is_none() {
        *batch = Rc::new(batch.new_sibling());
    }
    Rc::get_mut(batch).expect("a new `Rc` has no clone")
}
