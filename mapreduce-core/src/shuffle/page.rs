//! A contiguous block of records.

use std::ops::Range;

use super::page_memory::PageMemory;
use super::record::{RecordOffsets, copy_exactly};
use super::splitters::{RangeAssignment, Splitters};
use crate::error::Result;
use crate::util::buffer::PADDING_BYTES;

/// The memory that sorting takes for each record: its index entry and its group flag.
pub(super) const INDEX_BYTES: usize = 17;

/// The memory that records take, with the index that sorts them.
pub(super) fn get_memory_cost(record_bytes: usize, record_count: usize) -> usize {
    record_bytes + record_count * INDEX_BYTES
}

pub(super) struct Page {
    /// The records, then at least [`PADDING_BYTES`] bytes.
    pub(super) bytes: PageMemory,
    /// The bytes that the records take.
    pub(super) len: usize,
    pub(super) record_count: usize,
    /// The offsets of some records, until the page is partitioned.
    pub(super) sample_offsets: Vec<u32>,
    /// Once it is partitioned, where each range starts, and then `len`.
    range_bounds: Vec<u32>,
}

/// Space that one thread reuses to partition pages.
#[derive(Default)]
pub(super) struct PartitionScratch {
    spare_memory: Option<PageMemory>,
    assignments: Vec<RangeAssignment>,
}

/// Copies each record to the offset of its range in `range_offsets`, and advances that offset.
fn scatter<const WORDS: usize>(
    mut source: &[u8],
    assignments: &[RangeAssignment],
    destination: &mut [u8],
    range_offsets: &mut [u32],
) {
    for &RangeAssignment { range, size } in assignments {
        let record;
        (record, source) = source.split_at(size as usize);
        let offset = &mut range_offsets[range as usize];
        copy_exactly::<WORDS>(&mut destination[*offset as usize..], record);
        *offset += size;
    }
}

impl Page {
    /// `size` includes the padding, and must fit in a `u32`.
    pub(super) fn new(size: usize, use_huge_pages: bool) -> Result<Self> {
        Ok(Self {
            bytes: PageMemory::new(size, use_huge_pages)?,
            len: 0,
            record_count: 0,
            sample_offsets: Vec::new(),
            range_bounds: Vec::new(),
        })
    }

    #[inline(always)]
    pub(super) fn remaining_capacity(&self) -> usize {
        self.bytes.len() - PADDING_BYTES - self.len
    }

    pub(super) fn get_record_cost(&self) -> usize {
        get_memory_cost(self.len, self.record_count)
    }

    /// The memory cost including its unused capacity.
    pub(super) fn get_full_cost(&self) -> usize {
        get_memory_cost(self.bytes.len(), self.record_count)
    }

    pub(super) fn clear(&mut self) {
        self.len = 0;
        self.record_count = 0;
        self.sample_offsets.clear();
    }

    pub(super) fn sampled_keys(&self) -> impl Iterator<Item = &[u8]> {
        self.sample_offsets
            .iter()
            .map(|&offset| &self.bytes[RecordOffsets::parse(&self.bytes, offset as usize).key()])
    }

    /// The byte range of the records of key range `range`, once the page is partitioned.
    #[inline]
    pub(super) fn range(&self, range: usize) -> Range<usize> {
        self.range_bounds[range] as usize..self.range_bounds[range + 1] as usize
    }

    /// Makes the records of each range contiguous, and keeps their order.
    pub(super) fn partition(
        &mut self,
        splitters: &Splitters,
        scratch: &mut PartitionScratch,
    ) -> Result<()> {
        self.range_bounds.clear();
        self.range_bounds.resize(splitters.range_count() + 2, 0);
        if splitters.range_count() == 1 {
            self.range_bounds[1] = self.len as u32;
            return Ok(());
        }
        // The size of range `r` goes to index `r + 2`. The prefix sum turns index `r + 1` into the
        // start of range `r`, and scattering advances it to the start of the next.
        scratch
            .assignments
            .resize(self.record_count, RangeAssignment::default());
        splitters.classify(&self.bytes, &mut scratch.assignments);
        let sizes = &mut self.range_bounds[2..];
        for assignment in &scratch.assignments {
            sizes[assignment.range as usize] += assignment.size;
        }
        for index in 2..self.range_bounds.len() {
            self.range_bounds[index] += self.range_bounds[index - 1];
        }
        if scratch
            .assignments
            .is_sorted_by_key(|assignment| assignment.range)
        {
            self.range_bounds.remove(0);
            return Ok(());
        }
        let mut spare_memory = match scratch.spare_memory.take() {
            Some(spare_memory) if spare_memory.len() == self.bytes.len() => spare_memory,
            _ => PageMemory::new(self.bytes.len(), self.len > 1 << 20)?,
        };
        let scatter = match self.len / self.record_count {
            ..=14 => scatter::<2>,
            _ => scatter::<4>,
        };
        scatter(
            &self.bytes,
            &scratch.assignments,
            &mut spare_memory,
            &mut self.range_bounds[1..],
        );
        scratch.spare_memory = Some(std::mem::replace(&mut self.bytes, spare_memory));
        Ok(())
    }
}
