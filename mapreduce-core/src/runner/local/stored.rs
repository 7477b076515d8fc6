//! Reading a whole store, outside any pipeline.

use crate::cancel::Cancel;
use crate::error::Result;
use crate::operator::groups::{GroupBatch, GroupSource};
use crate::operator::side::{BatchVisitor, MaterializedPairs};
use crate::shuffle::RangeReader;
use crate::shuffle::finished::FinishedShuffle;
use crate::shuffle::store::StoreReader;

pub(crate) struct LocalStore<'a> {
    pub(crate) shuffled: &'a FinishedShuffle,
    /// `None` if unknown.
    pub(crate) pair_count: Option<u64>,
    /// The memory that each scan may use.
    pub(crate) reader_bytes: usize,
    pub(crate) cancel: &'a Cancel,
}

impl MaterializedPairs for LocalStore<'_> {
    fn scan(&self, visit: BatchVisitor<'_>) -> Result<()> {
        let mut reader = StoreReader::new(self.shuffled.create_reader(self.reader_bytes));
        let mut batch = GroupBatch::default();
        for range in 0..self.shuffled.range_count() {
            reader.open(range)?;
            while reader.refill(&mut batch)? {
                self.cancel.check()?;
                visit(&batch.keys, &batch.values)?;
            }
        }
        Ok(())
    }

    fn known_count(&self) -> Option<u64> {
        self.pair_count
    }
}
