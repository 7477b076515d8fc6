//! The first records of an input, kept in memory so that they can be mapped repeatedly.

use std::rc::Rc;

use crate::cancel::Cancel;
use crate::error::Result;
use crate::format::input_batch::InputBatch;
use crate::format::reads::Reads;
use crate::input::ReadOptions;
use crate::input::listing::Listing;
use crate::input::split_queue::SplitQueue;

/// Reading stops at whichever of these three limits it reaches first.
const MAX_RECORDS: usize = 1 << 14;
const MAX_BYTES: usize = 1 << 20;
const MAX_BATCHES: usize = 512;

const MAX_SPLIT_BYTES: u64 = 4 << 10;
/// Even a small input has several splits, to distribute among workers.
const MIN_SPLITS: u64 = 8;
const READER_BYTES: usize = 64 << 20;

pub(super) struct Sample {
    batches: Vec<Rc<InputBatch>>,
    pub(super) record_count: usize,
}

impl Sample {
    pub(super) fn read(
        listing: &Listing,
        reads: &Reads,
        options: &ReadOptions,
        cancel: &Cancel,
    ) -> Result<Self> {
        let split_bytes = listing.total_bytes().unwrap_or(u64::MAX) / MIN_SPLITS;
        let mut options = options.clone();
        options.split_bytes = Some(split_bytes.clamp(1, MAX_SPLIT_BYTES) as usize);
        let splits = SplitQueue::new(listing, reads, &options, 1, READER_BYTES, cancel)?;
        let mut reader = splits.reader();
        let mut batches = Vec::new();
        let mut record_count = 0;
        let mut bytes = 0;
        'tasks: while reader.next_task().is_some() {
            while let Some(batch) = reader.next_batch()? {
                cancel.check()?;
                let lengths = (0..batch.len()).map(|index| batch.record(index).bytes().len());
                bytes += lengths.sum::<usize>().max(batch.input_bytes as usize);
                record_count += batch.len();
                batches.extend(Some(batch).filter(|batch| batch.len() > 0));
                if record_count >= MAX_RECORDS || bytes >= MAX_BYTES || batches.len() == MAX_BATCHES
                {
                    break 'tasks;
                }
            }
        }
        Ok(Self {
            batches,
            record_count: record_count.min(MAX_RECORDS),
        })
    }

    /// Batches with `record_limit` records or fewer in total, each with the index of its first one.
    pub(super) fn take_batches(
        &self,
        mut record_limit: usize,
    ) -> impl Iterator<Item = (&Rc<InputBatch>, usize)> {
        self.batches.iter().map_while(move |batch| {
            let count = record_limit.min(batch.len());
            record_limit -= count;
            (count > 0).then(|| (batch, batch.len() - count))
        })
    }
}
