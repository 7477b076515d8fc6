//! Sorted pairs as they reach a reducer: in batches of groups, still encoded.

use crate::error::Result;
use crate::util::buffer::ByteStringArray;

/// Produces the groups of one task, in order.
pub(crate) trait GroupSource {
    /// Adds groups to the empty `batch`, at most until it is full. It adds none at the end of input.
    fn fill(&mut self, batch: &mut GroupBatch) -> Result<()>;

    /// Replaces the batch's contents, and returns whether it has any.
    fn refill(&mut self, batch: &mut GroupBatch) -> Result<bool> {
        batch.clear();
        self.fill(batch).map(|()| batch.values.len() > 0)
    }
}

/// Keys, each with one or more values.
#[derive(Default)]
pub(crate) struct GroupBatch {
    pub(crate) keys: ByteStringArray,
    pub(crate) values: ByteStringArray,
    /// For each key, the index of its first value.
    starts: Vec<usize>,
    /// Whether the last group continues in the next batch, which then starts with the same key.
    pub(crate) continues: bool,
}

impl GroupBatch {
    /// The batch is full at this many values, or this many bytes.
    pub(crate) const MAX_VALUES: usize = 1024;
    pub(crate) const MAX_BYTES: usize = 32 << 10;

    #[inline(always)]
    pub(crate) fn start_group(&mut self, key: &[u8]) {
        self.keys.push(key);
        self.starts.push(self.values.len());
    }

    /// [`Self::start_group`] for `bytes[key]`, which must be followed by padding.
    #[inline(always)]
    pub(crate) fn start_group_padded(&mut self, bytes: &[u8], key: std::ops::Range<usize>) {
        self.keys.push_padded(bytes, key);
        self.starts.push(self.values.len());
    }

    /// Splits `values` into groups at each index where `starts_group` is true. `add_keys` gets the
    /// index of each group's first value. Trailing groups for which it adds no key are dropped.
    #[inline(always)]
    pub(crate) fn split_into_groups(
        &mut self,
        starts_group: &[bool],
        add_keys: impl FnOnce(&mut ByteStringArray, &[usize]),
    ) {
        self.starts.resize(self.values.len(), 0);
        let starts = self.starts.as_mut_slice();
        let mut group_count = 1;
        for (index, &is_first) in starts_group[..starts.len()].iter().enumerate().skip(1) {
            starts[group_count] = index;
            group_count += usize::from(is_first);
        }
        add_keys(&mut self.keys, &starts[..group_count]);
        if self.keys.len() < group_count {
            self.values.truncate(starts[self.keys.len()]);
        }
        self.starts.truncate(self.keys.len());
        self.continues = starts_group.get(self.values.len()) == Some(&false);
    }

    /// Makes a group of each pair that is already in `keys` and `values`.
    pub(crate) fn split_into_singletons(&mut self) {
        self.starts.extend(0..self.keys.len());
    }

    #[inline(always)]
    pub(crate) fn last_key(&self) -> Option<&[u8]> {
        Some(self.keys.get(self.keys.len().checked_sub(1)?))
    }

    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        self.values.len() >= Self::MAX_VALUES
            || self.keys.bytes().len() + self.values.bytes().len() >= Self::MAX_BYTES
    }

    #[inline(always)]
    pub(super) fn group_count(&self) -> usize {
        self.starts.len()
    }

    #[inline(always)]
    pub(crate) fn value_range(&self, group_index: usize) -> std::ops::Range<usize> {
        let next_start = self.starts.get(group_index + 1).copied();
        self.starts[group_index]..next_start.unwrap_or(self.values.len())
    }

    pub(crate) fn clear(&mut self) {
        self.keys.clear();
        self.values.clear();
        self.starts.clear();
        self.continues = false;
    }
}
