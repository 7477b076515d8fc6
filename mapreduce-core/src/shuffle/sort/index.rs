//! Sorting an index, a digit at a time.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::radix::{IndexEntry, MAX_INSERTION_SORT_LEN, RadixSorter, insert_entry, presort_groups};
use super::records::{RecordBuffers, RecordRange, SortField};
use crate::shuffle::TASK_LEN;
use crate::shuffle::record::{
    DIGIT_BYTES, RecordOffsets, has_more_bytes, read_digit, read_prefix_word,
};

/// With more of the key than this, a digit has too little of the value to be worth it.
const MAX_KEY_BYTES: usize = 3;

pub(super) struct SortIndex {
    pub(super) entries: Vec<IndexEntry>,
    /// For each entry, whether its key differs from the one before.
    pub(super) starts_group: Vec<bool>,
    /// If each digit ends with its record's whole value, how many of its bytes precede that.
    pub(super) value_offset_in_digit: Option<usize>,
    radix: RadixSorter,
    /// Ranges of entries that agree on a field up to some depth, and are yet to be sorted.
    ties: Vec<(Range<usize>, usize)>,
}

impl SortIndex {
    pub(super) fn new(scratch_bytes: usize) -> Self {
        Self {
            entries: Vec::new(),
            starts_group: Vec::new(),
            value_offset_in_digit: None,
            radix: RadixSorter::new(scratch_bytes),
            ties: Vec::new(),
        }
    }

    /// Sorts the records of `record_ranges` by key, and then by `secondary_field`. Their keys are at least
    /// `lower_bound`, and share its first `depth` bytes.
    pub(super) fn sort<'a>(
        &mut self,
        records: RecordBuffers<'a>,
        record_ranges: impl Iterator<Item = RecordRange<'a>> + Clone,
        lower_bound: &[u8],
        depth: usize,
        secondary_field: Option<SortField>,
    ) {
        self.value_offset_in_digit = None;
        if let Some(field) = secondary_field
            && let Some(key_bytes) = self.load_key_value_digits(
                record_ranges.clone(),
                &lower_bound[depth..],
                depth,
                field,
            )
        {
            return self.sort_key_value_digits(records, key_bytes, field);
        }
        self.load_entries(record_ranges, move |bytes, offsets| {
            Some(read_digit(bytes, offsets.key + depth..offsets.value))
        });
        self.sort_keys(records, depth);
        if let Some(field) = secondary_field {
            self.sort_groups(records, field);
        }
    }

    /// Gives each record an entry, or returns `None` if `get_digit` does.
    #[inline(never)]
    fn load_entries<'a>(
        &mut self,
        record_ranges: impl Iterator<Item = RecordRange<'a>>,
        get_digit: impl Fn(&[u8], RecordOffsets) -> Option<u64>,
    ) -> Option<()> {
        // A local `Vec` keeps its pointer and length in registers.
        let mut entries = std::mem::take(&mut self.entries);
        entries.clear();
        for (
            page,
            (
                bytes,
                Range {
                    start: mut offset,
                    end,
                },
            ),
        ) in record_ranges.enumerate()
        {
            while offset < end {
                let offsets = RecordOffsets::parse(bytes, offset);
                let Some(digit) = get_digit(bytes, offsets) else {
                    self.entries = entries;
                    return None;
                };
                entries.push(IndexEntry {
                    digit,
                    page: page as u32,
                    offset: offset as u32,
                });
                offset = offsets.end;
            }
        }
        self.entries = entries;
        Some(())
    }

    /// Loads digits that start at `depth` in the key and extend into `field`. Returns how many of
    /// their bytes belong to the key, or `None` unless that count is small and the same for all.
    ///
    /// The digits are relative to `lower_bound`, the rest of the range's lower bound, so that fewer bits differ.
    fn load_key_value_digits<'a>(
        &mut self,
        record_ranges: impl Iterator<Item = RecordRange<'a>> + Clone,
        lower_bound: &[u8],
        depth: usize,
        field: SortField,
    ) -> Option<usize> {
        let (bytes, first) = record_ranges.clone().find(|range| !range.1.is_empty())?;
        let key_len = RecordOffsets::parse(bytes, first.start).key().len();
        let key_bytes = Some(key_len - depth).filter(|&len| len <= MAX_KEY_BYTES)?;
        let base = read_prefix_word(lower_bound) & !(u64::MAX >> (8 * key_bytes));
        let read_digit_up_to = move |bytes: &[u8], offsets: RecordOffsets, end| {
            (offsets.value - offsets.key == key_len)
                .then(|| read_digit(bytes, offsets.key + depth..end) - base)
        };
        match field {
            SortField::Task => self.load_entries(record_ranges, move |bytes, offsets| {
                read_digit_up_to(bytes, offsets, offsets.value + TASK_LEN)
            }),
            _ => self.load_entries(record_ranges, move |bytes, offsets| {
                read_digit_up_to(bytes, offsets, offsets.end)
            }),
        }?;
        Some(key_bytes)
    }

    fn sort_key_value_digits(
        &mut self,
        records: RecordBuffers<'_>,
        key_bytes: usize,
        field: SortField,
    ) {
        self.radix.sort(&mut self.entries);
        let key_bits = !(u64::MAX >> (8 * key_bytes));
        let mut all_bits = self.entries[0].digit;
        self.starts_group.clear();
        self.starts_group.push(true);
        self.starts_group
            .extend(self.entries.windows(2).map(|pair| {
                all_bits |= pair[1].digit;
                (pair[0].digit ^ pair[1].digit) & key_bits != 0
            }));
        if has_more_bytes(all_bits) {
            self.find_ties(0..self.entries.len(), field, DIGIT_BYTES - key_bytes);
            self.break_ties(records, field);
        } else if field == SortField::Value {
            self.value_offset_in_digit = Some(key_bytes);
        }
    }

    fn sort_keys(&mut self, records: RecordBuffers<'_>, depth: usize) {
        self.starts_group.clear();
        self.starts_group.resize(self.entries.len(), true);
        self.radix.sort(&mut self.entries);
        self.find_ties(0..self.entries.len(), SortField::Key, depth + DIGIT_BYTES);
        self.break_ties(records, SortField::Key);
    }

    /// Pushes to `ties` the runs of a sorted `range` that their digits do not order. For keys, it also
    /// marks where the digits change. The digits reach to `depth` in the field.
    #[inline(always)]
    fn find_ties(&mut self, range: Range<usize>, field: SortField, depth: usize) {
        let entries = &self.entries[..range.end];
        let starts_group = &mut self.starts_group[..range.end];
        let mut next = range.start + 1;
        while next < entries.len() {
            let digit = entries[next].digit;
            let mut is_tied = entries[next - 1].digit == digit;
            if field == SortField::Key {
                starts_group[next] = !is_tied;
            } else {
                is_tied &= !starts_group[next];
            }
            if is_tied & has_more_bytes(digit) {
                let start = next - 1;
                next += 1;
                while next < entries.len()
                    && entries[next].digit == digit
                    && (field == SortField::Key || !starts_group[next])
                {
                    next += 1;
                }
                self.ties.push((start..next, depth));
            } else {
                next += 1;
            }
        }
    }

    #[inline(always)]
    fn break_ties(&mut self, records: RecordBuffers<'_>, field: SortField) {
        while let Some((range, mut depth)) = self.ties.pop() {
            let entries = &mut self.entries[range.clone()];
            records.load_digits(entries, field, depth);
            if has_more_bytes(entries[0].digit)
                && entries.iter().all(|entry| entry.digit == entries[0].digit)
            {
                depth += records.count_shared_bytes(entries, field, depth);
                records.load_digits(entries, field, depth);
            }
            self.radix.sort(entries);
            self.find_ties(range, field, depth + DIGIT_BYTES);
        }
    }

    /// Sorts each group by `field`. Most groups are small, so it is one insertion sort pass, which does
    /// not branch where a group ends.
    #[inline(always)]
    fn sort_groups(&mut self, records: RecordBuffers<'_>, field: SortField) {
        let group_count = self.starts_group.iter().filter(|&&starts| starts).count();
        if group_count == self.entries.len() {
            return;
        }
        let entries = self.entries.as_mut_slice();
        let starts_group = self.starts_group.as_slice();
        let has_more = records.load_digits(entries, field, 0);
        if (entries.len() / 12..entries.len() / 4 * 3).contains(&group_count) {
            presort_groups(entries, starts_group);
        }
        let mut start = 0;
        let mut next = 1;
        while next < entries.len() {
            start = select_unpredictable(starts_group[next], next, start);
            if next - start < MAX_INSERTION_SORT_LEN {
                insert_entry(entries, start, next);
                next += 1;
            } else {
                next += starts_group[next..]
                    .iter()
                    .take_while(|&&starts| !starts)
                    .count();
                self.radix.sort(&mut entries[start..next]);
            }
        }
        if has_more {
            self.find_ties(0..self.entries.len(), field, DIGIT_BYTES);
            self.break_ties(records, field);
        } else if field == SortField::Value {
            self.value_offset_in_digit = Some(0);
        }
    }
}
