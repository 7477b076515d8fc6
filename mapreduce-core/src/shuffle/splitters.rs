//! Dividing the key space into ranges, and finding a key's range.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use super::record::{
    RecordOffsets, common_prefix_len, has_more_bytes, read_digit, read_prefix_word, read_word,
};

/// Samples and splitters are truncated to this length, so that long keys cannot fill memory.
/// Keys with a longer common prefix stay in one range.
pub(super) const MAX_SPLITTER_BYTES: usize = 256;

/// The number of keys searched for together, so that the processor overlaps their steps.
const SEARCH_BATCH_LEN: usize = 32;

pub(super) fn truncate_key(key: &[u8]) -> &[u8] {
    &key[..key.len().min(MAX_SPLITTER_BYTES)]
}

/// A record's range, and its length.
#[derive(Clone, Copy, Default)]
pub(super) struct RangeAssignment {
    pub(super) range: u32,
    pub(super) size: u32,
}

/// Range `r` holds the keys from splitter `r - 1` up to, but not including, splitter `r`.
pub(super) struct Splitters {
    /// Ascending and distinct.
    keys: Vec<Box<[u8]>>,
    /// The length of the prefix that all `keys` share, which `digits` omit.
    prefix_len: usize,
    /// The first eight bytes of that prefix, and their mask.
    prefix_word: (u64, u64),
    /// Each key's digit after the prefix, padded with `u64::MAX` to a power of two.
    digits: Vec<u64>,
    bucket_index: BucketIndex,
    /// Whether some splitter continues after its digit.
    has_long_splitters: bool,
}

/// Where the search for a digit can start, by its top bits. If the keys are evenly spread, as ids
/// are, that leaves two or three steps.
struct BucketIndex {
    min_digit: u64,
    shift: u32,
    /// For each bucket, how many splitters lie in earlier ones.
    starts: Vec<u32>,
    /// A power of two above the most splitters in any bucket.
    search_width: usize,
}

impl BucketIndex {
    fn new(digits: &[u64]) -> Self {
        let buckets = (32 * digits.len()).next_power_of_two().clamp(2, 1 << 15);
        let min_digit = digits.first().map_or(0, |&first| first);
        let spread = digits.last().map_or(0, |last| last - min_digit);
        let mut bucket_index = Self {
            min_digit,
            shift: ((spread | 1).ilog2() + 1).saturating_sub(buckets.ilog2()),
            starts: vec![0; buckets],
            search_width: 1,
        };
        for &digit in digits {
            let bucket = bucket_index.get_bucket(digit);
            bucket_index.starts[bucket] += 1;
        }
        let mut total = 0;
        for start in &mut bucket_index.starts {
            let search_width = (*start as usize + 1).next_power_of_two();
            bucket_index.search_width = bucket_index.search_width.max(search_width);
            total += std::mem::replace(start, total);
        }
        bucket_index
    }

    #[inline(always)]
    fn get_bucket(&self, digit: u64) -> usize {
        let last = self.starts.len() as u64 - 1;
        (digit.saturating_sub(self.min_digit) >> self.shift).min(last) as usize
    }
}

impl Splitters {
    /// Starts a range where the sample's weights add up to `range_weight`, and at `forced_keys`.
    ///
    /// It also spreads the distinct keys over at least `min_ranges` ranges, as a reducer may be slow
    /// for each key however few values that has.
    pub(super) fn from_sample(
        mut sample: Vec<(&[u8], usize)>,
        range_weight: usize,
        min_ranges: usize,
        forced_keys: &[Box<[u8]>],
    ) -> Self {
        // The keys are scattered in memory, so cache their first bytes for most comparisons.
        sample.sort_by_cached_key(|&(key, _)| (read_prefix_word(key), key));
        let mut keys = forced_keys.to_vec();
        let distinct_keys = sample.chunk_by(|a, b| a.0 == b.0);
        let max_key_count = (distinct_keys.clone().count() / min_ranges).max(1);
        let mut weight = 0;
        let mut key_count = 0;
        for samples in distinct_keys {
            let key = samples[0].0;
            let key_weight: usize = samples.iter().map(|&(_, weight)| weight).sum();
            let is_hot =
                samples.len() > 1 && key_weight >= range_weight && key.len() < MAX_SPLITTER_BYTES;
            if is_hot || weight >= range_weight || key_count == max_key_count {
                keys.push(key.into());
                weight = 0;
                key_count = 0;
            }
            if is_hot {
                // A range of its own needs no sorting by key.
                keys.push([key, &[0]].concat().into());
            } else {
                weight += key_weight;
                key_count += 1;
            }
        }
        keys.sort_unstable();
        keys.dedup();
        // The first splitter keeps a byte after the prefix, so that its digit is above zero.
        let ends = keys.first().zip(keys.last());
        let prefix_len = ends.map_or(0, |(first, last)| {
            common_prefix_len(first, last).min(first.len().saturating_sub(1))
        });
        let get_digit = |key: &[u8]| read_digit(&[key, &[0; 8]].concat(), prefix_len..key.len());
        let mut digits = Vec::from_iter(keys.iter().map(|key| get_digit(key)));
        let bucket_index = BucketIndex::new(&digits);
        let has_long_splitters = digits.iter().any(|&digit| has_more_bytes(digit));
        let padded_len = (keys.len() + bucket_index.search_width).next_power_of_two();
        digits.resize(padded_len, u64::MAX);
        let mask = !u64::MAX.checked_shl(8 * prefix_len as u32).unwrap_or(0);
        let first_word = ends.map_or(0, |(first, _)| read_prefix_word(first).swap_bytes());
        Self {
            keys,
            prefix_len,
            prefix_word: (first_word & mask, mask),
            digits,
            bucket_index,
            has_long_splitters,
        }
    }

    pub(super) fn range_count(&self) -> usize {
        self.keys.len() + 1
    }

    pub(super) fn lower_bound(&self, range: usize) -> &[u8] {
        (range.checked_sub(1)).map_or(&[], |splitter| &self.keys[splitter])
    }

    pub(super) fn upper_bound(&self, range: usize) -> Option<&[u8]> {
        self.keys.get(range).map(|key| &**key)
    }

    /// How many bytes every key of the range shares.
    pub(super) fn shared_prefix_len(&self, range: usize) -> usize {
        self.upper_bound(range)
            .map_or(0, |upper| common_prefix_len(self.lower_bound(range), upper))
    }

    /// Assigns the first `assignments.len()` records in `bytes` to their ranges.
    pub(super) fn classify(&self, bytes: &[u8], assignments: &mut [RangeAssignment]) {
        let digits = self.digits.as_slice();
        let bucket_index = &self.bucket_index;
        let mask = digits.len() - 1;
        let mut key_digits = [0; SEARCH_BATCH_LEN];
        // For each key, how many splitters are known to have no greater digit.
        let mut ranks = [0; SEARCH_BATCH_LEN];
        let mut offset = 0;
        for batch in assignments.chunks_mut(SEARCH_BATCH_LEN) {
            let mut start = offset;
            for (assignment, (digit, rank)) in
                batch.iter_mut().zip(key_digits.iter_mut().zip(&mut ranks))
            {
                let record = RecordOffsets::parse(bytes, offset);
                *digit = self.read_key_digit(bytes, record);
                assignment.size = (record.end - offset) as u32;
                *rank = bucket_index.starts[bucket_index.get_bucket(*digit)] as usize;
                offset = record.end;
            }
            let mut step = bucket_index.search_width / 2;
            while step > 0 {
                for (rank, &digit) in ranks.iter_mut().zip(&key_digits) {
                    let advances = digits[(*rank + step - 1) & mask] <= digit;
                    *rank = select_unpredictable(advances, *rank + step, *rank);
                }
                step /= 2;
            }
            if self.has_long_splitters {
                for (assignment, (rank, &digit)) in
                    batch.iter().zip(ranks.iter_mut().zip(&key_digits))
                {
                    if (digits[rank.wrapping_sub(1) & mask] == digit) & has_more_bytes(digit) {
                        let key = &bytes[RecordOffsets::parse(bytes, start).key()];
                        *rank = self.search_tied(*rank, key);
                    }
                    start += assignment.size as usize;
                }
            }
            for (assignment, &rank) in batch.iter_mut().zip(&ranks) {
                assignment.range = rank as u32;
            }
        }
    }

    /// The key's digit after the prefix, or one below or above all if it lacks the prefix.
    #[inline(always)]
    fn read_key_digit(&self, bytes: &[u8], record: RecordOffsets) -> u64 {
        if self.prefix_len == 0 {
            return read_digit(bytes, record.key());
        }
        let start = u64::from_le_bytes(read_word(bytes, record.key)) & self.prefix_word.1;
        if (start != self.prefix_word.0)
            | (record.value - record.key < self.prefix_len)
            | (self.prefix_len > 8)
        {
            match self.compare_prefix(&bytes[record.key()]) {
                Ordering::Less => return 0,
                Ordering::Greater => return u64::MAX - 1,
                Ordering::Equal => {}
            }
        }
        read_digit(bytes, record.key + self.prefix_len..record.value)
    }

    #[inline(never)]
    fn compare_prefix(&self, key: &[u8]) -> Ordering {
        key[..key.len().min(self.prefix_len)].cmp(&self.keys[0][..self.prefix_len])
    }

    /// The range of a key whose digit equals that of the splitter before `end`, and maybe of earlier ones.
    #[inline(never)]
    fn search_tied(&self, end: usize, key: &[u8]) -> usize {
        let mut first = end - 1;
        while first > 0 && self.digits[first - 1] == self.digits[end - 1] {
            first = first.saturating_sub(end - first);
        }
        first + self.keys[first..end].partition_point(|splitter| **splitter <= *key)
    }
}
