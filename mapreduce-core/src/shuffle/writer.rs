//! Writing pairs to a shuffle, and finishing it for reading.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::append::PrefixedBatch;
use super::buffer::WorkerBuffer;
use super::finished::{FinishedShuffle, ShuffleData};
use super::page::{Page, PartitionScratch};
use super::parts::{KeySample, Partitioning};
use super::resident::{ResidentShuffle, choose_splitters};
use super::run::SpillFiles;
use super::spilled::SpilledShuffle;
use super::splitters::Splitters;
use super::{RANGES_PER_THREAD, RecordLayout, TASK_LEN, ValueOrder};
use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind, Result};
use crate::operator::pipeline::Signal;
use crate::operator::terminal::PairSink;
use crate::util::buffer::{ByteStringArray, LONG_RECORD_BYTES, RECORD_COPY_COUNT};
use crate::util::parallel;
use crate::util::temp::TempDir;

const MAX_SPILLED_RANGE_BYTES: usize = 8 << 20;

/// The sorted runs that spills and merge passes wrote to disk.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SpillStats {
    pub(crate) run_count: u64,
    pub(crate) bytes: u64,
}

pub(crate) struct ShuffleWriter {
    layout: RecordLayout,
    partitioning: Partitioning,
    files: SpillFiles,
    cancel: Cancel,
    /// The buffers of finished sinks. The sinks of the stage's next pipeline reuse them.
    idle_buffers: Mutex<Vec<WorkerBuffer>>,
    buffer_count: AtomicUsize,
}

impl ShuffleWriter {
    pub(crate) fn new(
        order: ValueOrder,
        partitioning: Partitioning,
        temp_dir: Arc<TempDir>,
        cancel: Cancel,
    ) -> Arc<Self> {
        let has_parts = matches!(partitioning, Partitioning::ByKey { .. });
        Arc::new(Self {
            layout: RecordLayout { order, has_parts },
            partitioning,
            files: SpillFiles::new(temp_dir),
            cancel,
            idle_buffers: Mutex::default(),
            buffer_count: 0.into(),
        })
    }

    /// A sink for one worker, which may hold `limit_bytes`. Its pairs join the shuffle at
    /// [`Signal::Finish`].
    pub(crate) fn create_sink(self: &Arc<Self>, limit_bytes: usize) -> Box<dyn PairSink> {
        let mut buffer = self.idle_buffers.lock().pop().unwrap_or_else(|| {
            let id = self.buffer_count.fetch_add(1, Ordering::Relaxed);
            let key_sample = match self.partitioning {
                Partitioning::Ranges { part_count } => Some(KeySample::for_parts(part_count)),
                _ => None,
            };
            WorkerBuffer::new(id, self.layout, key_sample)
        });
        buffer.set_limit(limit_bytes);
        Box::new(ShuffleSink {
            shuffle: self.clone(),
            buffer: Some(buffer),
            parts: Vec::new(),
            task: [0; TASK_LEN],
        })
    }

    /// Keeps the pairs in memory if they take at most `retainable_bytes`. Otherwise it spills them,
    /// and merges the runs until each reader needs at most `reader_bytes`.
    pub(crate) fn finish(
        self: Arc<Self>,
        retainable_bytes: usize,
        reader_bytes: usize,
    ) -> Result<(FinishedShuffle, SpillStats)> {
        let buffers = std::mem::take(&mut *self.idle_buffers.lock());
        let part_start_keys = self.choose_part_start_keys(&buffers);
        let layout = self.layout;
        let thread_count = parallel::get_thread_count();
        let min_ranges = RANGES_PER_THREAD * thread_count;
        // The readers' memory must also hold the pairs that they are working on.
        let max_reader_count = match buffers.iter().map(|buffer| buffer.max_batch_bytes).max() {
            Some(pair_bytes @ LONG_RECORD_BYTES..) => {
                (thread_count * reader_bytes / RECORD_COPY_COUNT / pair_bytes)
                    .clamp(1, thread_count)
            }
            _ => thread_count,
        };
        let buffered_bytes: usize = buffers.iter().map(WorkerBuffer::get_memory_cost).sum();
        let has_spilled = buffers.iter().any(|buffer| !buffer.runs.is_empty());
        let stays_in_memory = !has_spilled && buffered_bytes <= retainable_bytes;
        tracing::debug!(
            stays_in_memory,
            buffered_bytes,
            retainable_bytes,
            max_reader_count,
            "finishing a shuffle"
        );

        let mut stats = SpillStats::default();
        let (splitters, data) = if stays_in_memory {
            let mut pages = Vec::from_iter(buffers.into_iter().flat_map(|buffer| buffer.pages));
            let splitters = choose_splitters(&pages, min_ranges, &part_start_keys);
            self.partition_pages(&mut pages, &splitters)?;
            (splitters, ShuffleData::Resident(ResidentShuffle { pages }))
        } else {
            let spilled =
                self.spill_and_merge(buffers, max_reader_count, reader_bytes, &mut stats)?;
            let range_bytes = (reader_bytes / 4).min(MAX_SPILLED_RANGE_BYTES);
            let sample = spilled.get_key_sample();
            let splitters =
                Splitters::from_sample(sample, range_bytes, min_ranges, &part_start_keys);
            (splitters, ShuffleData::Spilled(spilled))
        };
        let shuffle = FinishedShuffle {
            layout,
            splitters,
            part_start_keys,
            max_reader_count,
            data,
        };
        Ok((shuffle, stats))
    }

    fn partition_pages(&self, pages: &mut [Page], splitters: &Splitters) -> Result<()> {
        let results = parallel::map_with_state(pages, |scratch: &mut PartitionScratch, page| {
            self.cancel.check()?;
            page.partition(splitters, scratch)
        });
        results.into_iter().collect()
    }

    /// Spills what `buffers` still hold, and merges until one reader can merge all the runs.
    fn spill_and_merge(
        self: Arc<Self>,
        mut buffers: Vec<WorkerBuffer>,
        thread_count: usize,
        reader_bytes: usize,
        stats: &mut SpillStats,
    ) -> Result<SpilledShuffle> {
        let chunk_len = buffers.len().div_ceil(thread_count).max(1);
        let results = parallel::map(buffers.chunks_mut(chunk_len), |buffers| {
            (buffers.iter_mut()).try_for_each(|buffer| buffer.spill(&self.files, &self.cancel))
        });
        results.into_iter().collect::<Result<()>>()?;
        let runs = buffers.into_iter().flat_map(|buffer| buffer.runs).collect();
        let mut spilled = SpilledShuffle { runs };
        let temp_dir = self.files.temp_dir.clone();
        let cancel = self.cancel.clone();
        let order = self.layout.order;
        // Only the runs may keep a file open, so that a merge pass frees the space of its input.
        drop(self);
        loop {
            stats.run_count += spilled.runs.len() as u64;
            stats.bytes += spilled.runs.iter().map(|run| run.len()).sum::<u64>();
            if spilled.is_mergeable_within(reader_bytes) {
                return Ok(spilled);
            }
            let files = SpillFiles::new(temp_dir.clone());
            spilled.run_merge_pass(&files, order, thread_count, reader_bytes, &cancel)?;
        }
    }

    fn choose_part_start_keys(&self, buffers: &[WorkerBuffer]) -> Vec<Box<[u8]>> {
        match self.partitioning {
            Partitioning::Single => Vec::new(),
            Partitioning::ByKey { part_count, .. } => (1..part_count)
                .map(|part| (part as u16).to_be_bytes().into())
                .collect(),
            Partitioning::Ranges { part_count } => {
                let mut merged_sample = KeySample::for_parts(part_count);
                for sample in buffers.iter().flat_map(|buffer| &buffer.key_sample) {
                    sample.keys().for_each(|key| merged_sample.add(key));
                }
                merged_sample.choose_part_start_keys(part_count)
            }
        }
    }
}

struct ShuffleSink {
    shuffle: Arc<ShuffleWriter>,
    /// Returned to `shuffle` at [`Signal::Finish`].
    buffer: Option<WorkerBuffer>,
    /// The part number of each pair in the current batch.
    parts: Vec<u16>,
    /// The current task's number, big-endian.
    task: [u8; TASK_LEN],
}

impl PairSink for ShuffleSink {
    fn write(&mut self, keys: &ByteStringArray, values: &ByteStringArray) -> Result<()> {
        let shuffle = &self.shuffle;
        let buffer = self.buffer.as_mut().expect("`buffer` is set until Finish");
        if let Some(sample) = &mut buffer.key_sample {
            keys.iter().for_each(|key| sample.add(key));
        }
        if shuffle.layout.has_parts {
            self.parts.clear();
            for key in keys.iter() {
                self.parts
                    .push(shuffle.partitioning.compute_part_index(key)? as u16);
            }
        }
        buffer.append(&PrefixedBatch {
            keys,
            values,
            parts: &self.parts,
            task: self.task,
        })?;
        if buffer.is_full() {
            buffer.spill(&shuffle.files, &shuffle.cancel)?;
        }
        Ok(())
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Begin { task, .. } => {
                let overflow_error =
                    |_| Error::new(ErrorKind::Input, "the input has over 4 billion splits");
                self.task = u32::try_from(task).map_err(overflow_error)?.to_be_bytes();
            }
            Signal::End => {}
            Signal::Finish => self.shuffle.idle_buffers.lock().extend(self.buffer.take()),
        }
        Ok(())
    }
}
