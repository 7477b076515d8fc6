//! Stores: materialized datasets that keep their pairs in order, in bounded memory.
//!
//! A store is a shuffle of chunks of pairs, keyed by task and sequence number. It spills as any
//! shuffle does, and has almost nothing to sort.

use super::{RANGES_PER_THREAD, RangeReader};
use crate::error::Result;
use crate::operator::groups::{GroupBatch, GroupSource};
use crate::operator::pipeline::Signal;
use crate::operator::terminal::PairSink;
use crate::util::buffer::ByteStringArray;
use crate::util::parallel;

pub(crate) struct StoreSink {
    shuffle: Box<dyn PairSink>,
    task: u64,
    chunk_count: u64,
    pair_count: usize,
    sort_keys: ByteStringArray,
    chunks: ByteStringArray,
}

impl StoreSink {
    pub(crate) fn new(shuffle: Box<dyn PairSink>) -> Self {
        Self {
            shuffle,
            task: 0,
            chunk_count: 0,
            pair_count: 0,
            sort_keys: ByteStringArray::default(),
            chunks: ByteStringArray::default(),
        }
    }
}

impl PairSink for StoreSink {
    fn write(&mut self, keys: &ByteStringArray, values: &ByteStringArray) -> Result<()> {
        // A chunk is never divided among tasks. So the first chunks are short, and even a store of
        // a few pairs keeps every worker busy.
        let min_chunk_count = RANGES_PER_THREAD * parallel::get_thread_count();
        let mut start = 0;
        while start < keys.len() {
            let chunk_len = (self.pair_count / min_chunk_count).clamp(1, keys.len() - start);
            let sort_key = [self.task, self.chunk_count].map(u64::to_be_bytes);
            self.sort_keys.push(sort_key.as_flattened());
            keys.pack(start..start + chunk_len, self.chunks.bytes_mut());
            values.pack(start..start + chunk_len, self.chunks.bytes_mut());
            self.chunks.close();
            self.chunk_count += 1;
            self.pair_count += chunk_len;
            start += chunk_len;
        }
        self.shuffle.write(&self.sort_keys, &self.chunks)?;
        self.sort_keys.clear();
        self.chunks.clear();
        Ok(())
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        if let Signal::Begin { task, .. } = signal {
            self.task = task;
        }
        self.shuffle.handle_signal(signal)
    }
}

/// Returns each stored pair as a group of its own.
pub(crate) struct StoreReader<'a> {
    shuffle: Box<dyn RangeReader + 'a>,
    packed: GroupBatch,
}

impl<'a> StoreReader<'a> {
    pub(crate) fn new(shuffle: Box<dyn RangeReader + 'a>) -> Self {
        Self {
            shuffle,
            packed: GroupBatch::default(),
        }
    }
}

impl RangeReader for StoreReader<'_> {
    fn open(&mut self, range: usize) -> Result<()> {
        self.shuffle.open(range)
    }
}

impl GroupSource for StoreReader<'_> {
    fn fill(&mut self, batch: &mut GroupBatch) -> Result<()> {
        self.shuffle.refill(&mut self.packed)?;
        let mut packed = self.packed.values.bytes().as_slice();
        while !packed.is_empty() {
            batch.keys.unpack(&mut packed);
            batch.values.unpack(&mut packed);
        }
        batch.split_into_singletons();
        Ok(())
    }
}
