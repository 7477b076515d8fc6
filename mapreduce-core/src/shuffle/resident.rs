//! A shuffle that fits in memory.

use super::page::Page;
use super::sort::RangeSorter;
use super::splitters::{Splitters, truncate_key};
use super::{RangeReader, RecordLayout};
use crate::error::Result;
use crate::operator::groups::{GroupBatch, GroupSource};

/// The records of a range and their index should fit in the second-level cache.
const RANGE_BYTES: usize = 256 << 10;
/// With more ranges than this, partitioning a page misses the cache.
const MAX_RANGES: usize = 4000;
const SAMPLES_PER_RANGE: usize = 12;
/// A small shuffle is sampled more densely, to find its rare keys.
const SAMPLES_PER_MIN_RANGE: usize = 64;

/// Splitters for at least `min_ranges` ranges, if there are enough distinct keys.
pub(super) fn choose_splitters(
    pages: &[Page],
    min_ranges: usize,
    forced_keys: &[Box<[u8]>],
) -> Splitters {
    let total_cost: usize = pages.iter().map(Page::get_record_cost).sum();
    let range_count = (total_cost / RANGE_BYTES).min(MAX_RANGES).max(min_ranges);
    let sample_count = (range_count * SAMPLES_PER_RANGE).max(min_ranges * SAMPLES_PER_MIN_RANGE);
    let min_weight = total_cost / sample_count;
    let mut sample = Vec::new();
    let mut weight = 0;
    for page in pages {
        let key_weight = page.get_record_cost() / page.sample_offsets.len().max(1);
        for key in page.sampled_keys() {
            weight += key_weight;
            if weight >= min_weight {
                sample.push((truncate_key(key), std::mem::take(&mut weight)));
            }
        }
    }
    let range_weight = total_cost.div_ceil(range_count);
    Splitters::from_sample(sample, range_weight, min_ranges, forced_keys)
}

/// Partitioned pages. Those of one worker are in the order in which it filled them.
pub(super) struct ResidentShuffle {
    pub(super) pages: Vec<Page>,
}

impl ResidentShuffle {
    pub(super) fn get_memory_cost(&self) -> usize {
        self.pages.iter().map(Page::get_full_cost).sum()
    }

    pub(super) fn create_reader<'a>(
        &'a self,
        splitters: &'a Splitters,
        layout: RecordLayout,
        scratch_bytes: usize,
    ) -> impl RangeReader {
        ResidentReader {
            splitters,
            sorter: RangeSorter::new(&self.pages, layout, scratch_bytes),
            next_index: 0,
            expected_count: GroupBatch::MAX_VALUES,
        }
    }
}

struct ResidentReader<'a> {
    splitters: &'a Splitters,
    sorter: RangeSorter<'a>,
    /// The index of the first sorted record that no batch has taken.
    next_index: usize,
    /// An upper estimate of how many values fit in the next batch.
    expected_count: usize,
}

impl RangeReader for ResidentReader<'_> {
    fn open(&mut self, range: usize) -> Result<()> {
        self.sorter.sort(self.splitters, range);
        self.next_index = 0;
        Ok(())
    }
}

impl GroupSource for ResidentReader<'_> {
    fn fill(&mut self, batch: &mut GroupBatch) -> Result<()> {
        self.sorter
            .fill(batch, self.next_index, self.expected_count);
        self.next_index += batch.values.len();
        // Copying pairs that do not fit is wasted, so converge to slightly more than fit.
        if let value_count @ 1.. = batch.values.len() {
            self.expected_count =
                (self.expected_count / 2 + value_count * 5 / 8).clamp(16, GroupBatch::MAX_VALUES);
        }
        Ok(())
    }
}
