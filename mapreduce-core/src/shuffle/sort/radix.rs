//! A stable sort of index entries by their digits.

use crate::util::os_hints::allocate_with_huge_pages;
use crate::util::parallel;

/// Up to this many entries, insertion sort beats counting sort.
pub(super) const MAX_INSERTION_SORT_LEN: usize = 24;
const MAX_BITS: u32 = 12;
const MAX_PASSES: usize = 3;
/// Sorting by this many bits more than log2 of the entry count leaves few ties.
const SPARE_BITS: u32 = 8;

/// More entries than this miss the cache in each pass. Tests lower it to reach that case.
const MAX_CACHED_ENTRIES: usize = if cfg!(test) { 1000 } else { 1 << 16 };
const BUCKET_SPLIT_BITS: u32 = 7;

/// A record in an index. The derived order is that of the digits, then that of arrival.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct IndexEntry {
    pub(super) digit: u64,
    pub(super) page: u32,
    pub(super) offset: u32,
}

pub(super) struct RadixSorter {
    scratch: Vec<IndexEntry>,
    /// The most entries that `scratch` may hold.
    max_scratch_len: usize,
}

impl RadixSorter {
    pub(super) fn new(scratch_bytes: usize) -> Self {
        Self {
            scratch: Vec::new(),
            max_scratch_len: scratch_bytes / size_of::<IndexEntry>(),
        }
    }

    #[inline]
    pub(super) fn sort(&mut self, entries: &mut [IndexEntry]) {
        if entries.len() <= MAX_INSERTION_SORT_LEN {
            sort_by_insertion(entries);
        } else {
            self.sort_large(entries);
        }
    }

    fn sort_large(&mut self, entries: &mut [IndexEntry]) {
        if entries.is_sorted_by_key(|entry| entry.digit) {
            return;
        }
        if entries.len() > self.max_scratch_len.min(u32::MAX as usize) {
            return entries.sort_unstable();
        }
        if self.scratch.len() < entries.len() {
            self.scratch = allocate_with_huge_pages(entries.len());
            // Page faults dominate the initialization, so idle threads take them in parallel.
            let capacity = self.scratch.spare_capacity_mut();
            parallel::map(capacity.chunks_mut(8 * MAX_CACHED_ENTRIES), |chunk| {
                for entry in chunk.iter_mut().step_by(4096 / size_of::<IndexEntry>()) {
                    std::hint::black_box(entry.write(IndexEntry::default()));
                }
            });
            self.scratch.resize(entries.len(), IndexEntry::default());
        }
        sort_by_counting(entries, &mut self.scratch[..entries.len()]);
    }
}

/// `scratch` is as long as `entries`.
fn sort_by_counting(entries: &mut [IndexEntry], scratch: &mut [IndexEntry]) {
    if entries.len() <= MAX_INSERTION_SORT_LEN {
        return sort_by_insertion(entries);
    }
    let first = entries[0].digit;
    let differing_bits = (entries.iter()).fold(0, |bits, entry| bits | (entry.digit ^ first));
    if differing_bits == 0 {
        return;
    }
    let max_bits = entries.len().ilog2().min(MAX_BITS);
    if entries.len() > MAX_CACHED_ENTRIES
        && BitWindow::from_top_bits(differing_bits, max_bits).mask_lower_bits(differing_bits) != 0
    {
        let top = BitWindow::from_top_bits(differing_bits, BUCKET_SPLIT_BITS);
        return sort_buckets_in_parallel(entries, scratch, top);
    }
    // Counting passes have no branch to mispredict, so they take as many of the top bits as will
    // separate most entries.
    let max_passes = if entries.len() < 256 { 2 } else { MAX_PASSES };
    let enough_bits = entries.len().ilog2() + SPARE_BITS;
    let mut windows = [BitWindow::default(); MAX_PASSES];
    let mut passes = 0;
    let mut unsorted_bits = differing_bits;
    while unsorted_bits != 0
        && passes < max_passes
        && (differing_bits ^ unsorted_bits).count_ones() < enough_bits
    {
        windows[passes] = BitWindow::from_top_bits(unsorted_bits, max_bits);
        unsorted_bits = windows[passes].mask_lower_bits(unsorted_bits);
        passes += 1;
    }
    let mut source = &mut *entries;
    let mut destination = &mut *scratch;
    for &window in windows[..passes].iter().rev() {
        run_counting_pass(source, destination, window);
        (source, destination) = (destination, source);
    }
    if passes % 2 == 1 {
        destination.copy_from_slice(source);
    }
    if unsorted_bits != 0 {
        sort_remaining_bits(entries, scratch, windows[passes - 1].shift);
    }
}

/// Partitions a hot key's entries by their top bits, and lets idle threads help to sort the buckets.
fn sort_buckets_in_parallel(
    entries: &mut [IndexEntry],
    scratch: &mut [IndexEntry],
    top: BitWindow,
) {
    run_counting_pass(entries, scratch, top);
    let mut unsorted = scratch;
    let mut sorted = entries;
    let mut buckets = Vec::new();
    while let Some(first) = unsorted.first() {
        let high_bits = first.digit >> top.shift;
        let len = unsorted.partition_point(|entry| entry.digit >> top.shift == high_bits);
        let bucket = unsorted.split_off_mut(..len);
        buckets.extend(bucket.zip(sorted.split_off_mut(..len)));
    }
    parallel::map(buckets, |(bucket, destination)| {
        sort_by_counting(bucket, destination);
        destination.copy_from_slice(bucket);
    });
}

/// Sorts entries that are sorted except for their lowest `low_bit_count` bits.
fn sort_remaining_bits(entries: &mut [IndexEntry], scratch: &mut [IndexEntry], low_bit_count: u32) {
    let mut next = 1;
    while next < entries.len() {
        if entries[next - 1].digit <= entries[next].digit {
            next += 1;
            continue;
        }
        let high_bits = entries[next].digit >> low_bit_count;
        let is_tied = |entry: &&IndexEntry| entry.digit >> low_bit_count == high_bits;
        if next < MAX_INSERTION_SORT_LEN || !is_tied(&&entries[next - MAX_INSERTION_SORT_LEN]) {
            insert_entry(entries, 0, next);
            next += 1;
        } else {
            let start = next - entries[..next].iter().rev().take_while(is_tied).count();
            next += entries[next..].iter().take_while(is_tied).count();
            sort_by_counting(&mut entries[start..next], &mut scratch[start..next]);
        }
    }
}

/// The bits of a digit that one pass sorts by.
#[derive(Clone, Copy, Default)]
struct BitWindow {
    shift: u32,
    bits: u32,
}

impl BitWindow {
    /// At most `max_bits` bits, from the highest of `differing_bits` down to a bit that also differs.
    fn from_top_bits(differing_bits: u64, max_bits: u32) -> Self {
        let top = differing_bits.ilog2() + 1;
        let min_shift = top.saturating_sub(max_bits);
        let shift = min_shift + (differing_bits >> min_shift).trailing_zeros();
        Self {
            shift,
            bits: top - shift,
        }
    }

    fn mask_lower_bits(self, bits: u64) -> u64 {
        bits & !(u64::MAX << self.shift)
    }
}

/// Moves `source` to `destination`, in the order of the window's bits.
#[inline]
fn run_counting_pass(source: &[IndexEntry], destination: &mut [IndexEntry], window: BitWindow) {
    const BUCKETS: usize = 1 << MAX_BITS;
    if window.bits <= 7 {
        move_by_buckets::<128>(source, destination, window);
    } else {
        move_by_buckets::<BUCKETS>(source, destination, window);
    }
}

fn move_by_buckets<const BUCKETS: usize>(
    source: &[IndexEntry],
    destination: &mut [IndexEntry],
    BitWindow { shift, bits }: BitWindow,
) {
    let mask = ((1 << bits) - 1) & (BUCKETS - 1);
    let bucket = |entry: &IndexEntry| (entry.digit >> shift) as usize & mask;
    let mut bucket_offsets = [0_u32; BUCKETS];
    (source.iter()).for_each(|entry| bucket_offsets[bucket(entry)] += 1);
    let mut total = 0;
    for offset in &mut bucket_offsets[..=mask] {
        total += std::mem::replace(offset, total);
    }
    for entry in source {
        let offset = &mut bucket_offsets[bucket(entry)];
        destination[*offset as usize] = *entry;
        *offset += 1;
    }
}

#[inline(always)]
fn sort_by_insertion(entries: &mut [IndexEntry]) {
    (1..entries.len()).for_each(|next| insert_entry(entries, 0, next));
}

/// Moves `entries[next]` to its position among the sorted `entries[start..next]`.
#[inline(always)]
pub(super) fn insert_entry(entries: &mut [IndexEntry], start: usize, next: usize) {
    let entry = entries[next];
    let mut index = next;
    while (index > start) & (entries[index.saturating_sub(1)].digit > entry.digit) {
        entries[index] = entries[index - 1];
        index -= 1;
    }
    entries[index] = entry;
}

/// Moves entries close to their sorted positions within small groups, with no branch to mispredict.
///
/// They stream through a window that emits its smallest. That sorts any group that fits in the
/// window, by the top of its digits. Entries with equal digits keep their order.
pub(super) fn presort_groups(entries: &mut [IndexEntry], starts_group: &[bool]) {
    const WINDOW: usize = 7;
    const CHUNK: usize = 255;
    let mut original = [IndexEntry::default(); CHUNK + 1];
    let mut order = [0; CHUNK + WINDOW];
    for (entries, starts_group) in entries.chunks_mut(CHUNK).zip(starts_group.chunks(CHUNK)) {
        original[..entries.len()].copy_from_slice(entries);
        let mut window = [0_u64; WINDOW];
        let mut push_and_pop_min = |mut item: u64| {
            for slot in &mut window {
                (*slot, item) = (item.max(*slot), item.min(*slot));
            }
            item as u8
        };
        let mut group = 0;
        for (index, (entry, &starts)) in entries.iter().zip(starts_group).enumerate() {
            group += u64::from(starts);
            order[index] = push_and_pop_min(group << 56 | entry.digit >> 16 << 8 | index as u64);
        }
        order[entries.len()..][..WINDOW].fill_with(|| push_and_pop_min(u64::MAX));
        for (entry, &index) in entries.iter_mut().zip(&order[WINDOW..]) {
            *entry = original[usize::from(index)];
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing::seeded_config;

    proptest! {
        #![proptest_config(seeded_config(60))]

        #[test]
        fn sort_is_stable_for_any_differing_bits(
            random in prop::collection::vec(any::<(u64, u8)>(), 0..3000),
            masks: [u64; 3],
            shift in 0..64_u32,
            scratch_bytes in prop_oneof![Just(0), Just(1 << 20)],
        ) {
            // Most digits vary in few bits, and a few in all, which leaves long ties after the passes.
            let digit = |&(bits, rarity): &(u64, u8)| match rarity {
                0 => bits & masks[0],
                _ => bits & (masks[1] & masks[2]) >> shift,
            };
            let entry = |(digit, offset)| IndexEntry { digit, page: 0, offset };
            let mut entries: Vec<_> = random.iter().map(digit).zip(0..).map(entry).collect();
            let mut expected = entries.clone();
            expected.sort_by_key(|entry| entry.digit);
            let sort = || {
                RadixSorter::new(scratch_bytes).sort(&mut entries);
                Ok(())
            };
            parallel::run_with_threads(3, sort).unwrap();
            prop_assert!(entries == expected);
        }
    }
}
