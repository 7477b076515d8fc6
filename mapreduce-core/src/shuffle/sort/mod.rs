//! Sorting one range of keys.
//!
//! Only an index is sorted: for each record its location and a *digit*, which is seven bytes of its
//! key as a number. Entries that tie load the next seven, and so on. Then each key's values are
//! sorted in the same way. Every step is stable.
//!
//! Where the keys of a range are equally long and differ only in their last bytes, as ids do, the
//! first digit extends into the values, and one sort does both.

mod index;
mod radix;
mod records;

use std::ops::Range;

use self::index::SortIndex;
use self::radix::IndexEntry;
use self::records::{RecordBuffers, SortField};
use super::page::{INDEX_BYTES, Page};
use super::record::RecordOffsets;
use super::splitters::Splitters;
use super::{RecordLayout, ValueOrder};
use crate::operator::groups::GroupBatch;
use crate::util::buffer::ByteBuf;
use crate::util::os_hints::{allocate_with_huge_pages, prefetch_at};

const _: () = assert!(INDEX_BYTES == size_of::<IndexEntry>() + size_of::<bool>());

/// A range up to this size is first gathered into one buffer, which saves cache and TLB misses.
const MAX_GATHERED_BYTES: usize = 2 << 20;
/// Gathering does not pay off for records of this length, such as a store's.
const MIN_UNGATHERED_RECORD_BYTES: usize = 1 << 10;

pub(super) struct RangeSorter<'a> {
    pages: &'a [Page],
    layout: RecordLayout,
    /// Scratch space may take this much. The index itself is charged to the records.
    scratch_bytes: usize,
    has_long_records: bool,
    gathered: ByteBuf,
    is_gathered: bool,
    index: SortIndex,
}

impl<'a> RangeSorter<'a> {
    /// The pages must be partitioned.
    pub(super) fn new(pages: &'a [Page], layout: RecordLayout, scratch_bytes: usize) -> Self {
        let is_long = |page: &Page| page.len >= page.record_count * MIN_UNGATHERED_RECORD_BYTES;
        Self {
            pages,
            layout,
            scratch_bytes,
            has_long_records: pages.iter().all(is_long),
            gathered: ByteBuf::default(),
            is_gathered: false,
            index: SortIndex::new(scratch_bytes / 2),
        }
    }

    pub(super) fn sort(&mut self, splitters: &Splitters, range: usize) {
        self.gather(range);
        let gathered = self.is_gathered.then_some(&self.gathered);
        let records = RecordBuffers::new(self.pages, gathered);
        let in_pages = (records.pages.iter()).map(|page| (&page.bytes[..], page.range(range)));
        let record_ranges = in_pages.chain(gathered.map(|bytes| (bytes.padded(), 0..bytes.len())));
        let secondary_field = match self.layout.order {
            ValueOrder::Any => None,
            ValueOrder::Input => Some(SortField::Task),
            ValueOrder::Ascending => Some(SortField::Value),
        };
        let lower_bound = splitters.lower_bound(range);
        let depth = splitters.shared_prefix_len(range);
        (self.index).sort(records, record_ranges, lower_bound, depth, secondary_field);
    }

    /// Each record of the sorted range: a padded buffer, and its byte range there.
    #[inline(always)]
    pub(super) fn sorted(&self) -> impl Iterator<Item = (&[u8], Range<usize>)> {
        let records = self.records();
        self.index.entries.iter().map(move |entry| {
            let (bytes, offsets) = records.get(entry);
            (bytes, entry.offset as usize..offsets.end)
        })
    }

    /// Fills the empty `batch` with at most `max_count` pairs of the sorted range, from `start_index` on.
    ///
    /// Values and keys are taken in separate passes. In one, whether a record starts a group would be
    /// an unpredictable branch.
    pub(super) fn fill(&self, batch: &mut GroupBatch, start_index: usize, max_count: usize) {
        let records = self.records();
        let entries = &self.index.entries[start_index..];
        let entries @ [first, ..] = &entries[..entries.len().min(max_count)] else {
            return;
        };
        let part_len = self.layout.part_len();
        let task_len = self.layout.task_len();
        // The first record must fit, however long it is.
        let (_, first) = records.get(first);
        let [key_capacity, value_capacity] =
            [first.key(), first.value()].map(|range| range.len().max(GroupBatch::MAX_BYTES));
        let values = &mut batch.values;
        if let Some(key_byte_count) = self.index.value_offset_in_digit {
            values.gather(entries, value_capacity, |entry, writer| {
                let bytes = (entry.digit << (8 * key_byte_count)).to_be_bytes();
                writer.add_word(bytes, usize::from(entry.digit as u8) - key_byte_count)
            });
        } else {
            records.prefetch(entries);
            let value = |offsets: RecordOffsets| offsets.value + task_len..offsets.end;
            records.gather(values, entries, value_capacity, |entry| entry, value);
        }
        batch.split_into_groups(&self.index.starts_group[start_index..], |keys, starts| {
            let key = |offsets: RecordOffsets| offsets.key + part_len..offsets.value;
            records.gather(keys, starts, key_capacity, |&start| &entries[start], key);
        });
    }

    #[inline(always)]
    fn records(&self) -> RecordBuffers<'_> {
        RecordBuffers::new(self.pages, self.is_gathered.then_some(&self.gathered))
    }

    /// Copies the range into `gathered` if it is small enough, and reserves the index if not.
    fn gather(&mut self, range: usize) {
        let entries = &mut self.index.entries;
        entries.clear();
        // A hot range may have left far more capacity than the next will use.
        entries.shrink_to((self.scratch_bytes / size_of::<IndexEntry>()).max(1 << 16));
        let range_bytes: usize = self.pages.iter().map(|page| page.range(range).len()).sum();
        self.is_gathered =
            range_bytes <= MAX_GATHERED_BYTES.min(self.scratch_bytes / 2) && !self.has_long_records;
        if !self.is_gathered {
            let estimate_records =
                |page: &Page| page.record_count * page.range(range).len() / page.len.max(1);
            let estimated_count: usize = self.pages.iter().map(estimate_records).sum();
            *entries = allocate_with_huge_pages(estimated_count + estimated_count / 8);
            return;
        }
        self.gathered.clear();
        for (page_index, page) in self.pages.iter().enumerate() {
            if let Some(upcoming_page) = self.pages.get(page_index + 2) {
                let cache_lines = upcoming_page.range(range).step_by(64).take(8);
                cache_lines.for_each(|offset| prefetch_at(upcoming_page.bytes.as_ptr(), offset));
            }
            self.gathered.extend(&page.bytes[page.range(range)]);
        }
    }
}
