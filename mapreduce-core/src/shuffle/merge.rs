//! Merging one range of keys from sorted runs, with a loser tree.

use std::cmp::Ordering;

use super::record::{has_more_bytes, read_digit};
use super::run::{Run, RunReader};
use super::{TASK_LEN, ValueOrder};
use crate::error::Result;

/// The digit of a run that has no more records in the range.
const EXHAUSTED: u64 = u64::MAX;

/// A run, with the digit of its current key.
#[derive(Clone, Copy)]
struct MergeEntry {
    digit: u64,
    run: usize,
}

impl MergeEntry {
    #[inline(always)]
    fn exhausted(run: usize) -> Self {
        let digit = EXHAUSTED;
        Self { digit, run }
    }
}

pub(super) struct LoserTree<'a> {
    order: ValueOrder,
    /// One for each run. Equal records are merged in this order.
    readers: Vec<RunReader<'a>>,
    /// For each reader, whether its current block may have keys at or above `upper`.
    may_pass_upper: Vec<bool>,
    upper: Option<&'a [u8]>,
    /// How many bytes the keys of the range share.
    shared_prefix_len: usize,
    /// The smallest entry, then the loser at each inner node. The parent of run `r` is node
    /// `(r + readers.len()) / 2`.
    tree: Vec<MergeEntry>,
}

impl<'a> LoserTree<'a> {
    pub(super) fn new(runs: &'a [Run], order: ValueOrder) -> Self {
        let readers = runs.iter().map(RunReader::new).collect();
        Self {
            order,
            readers,
            may_pass_upper: vec![true; runs.len()],
            upper: None,
            shared_prefix_len: 0,
            tree: Vec::new(),
        }
    }

    /// Starts on the keys from `lower` up to `upper`, which share `shared_prefix_len` bytes.
    pub(super) fn open(
        &mut self,
        lower: &[u8],
        upper: Option<&'a [u8]>,
        shared_prefix_len: usize,
    ) -> Result<()> {
        self.upper = upper;
        self.shared_prefix_len = shared_prefix_len;
        let run_count = self.readers.len();
        let mut winners = vec![MergeEntry::exhausted(0); 2 * run_count];
        for run in 0..run_count {
            self.readers[run].seek(lower)?;
            winners[run_count + run] = self.read_entry(run, true);
        }
        self.tree = winners[..run_count].to_vec();
        for node in (1..run_count).rev() {
            let a = winners[2 * node];
            let b = winners[2 * node + 1];
            (winners[node], self.tree[node]) = if self.is_less(a, b) { (a, b) } else { (b, a) };
        }
        self.tree[0] = winners[1];
        Ok(())
    }

    /// The reader at the smallest record, and that record's digit.
    #[inline(always)]
    pub(super) fn peek(&self) -> Option<(&RunReader<'a>, u64)> {
        let winner = self.tree[0];
        (winner.digit != EXHAUSTED).then(|| (&self.readers[winner.run], winner.digit))
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) -> Result<()> {
        let run = self.tree[0].run;
        let is_new_block = self.readers[run].advance()?;
        let mut winner = self.read_entry(run, is_new_block);
        let mut node = run.midpoint(self.readers.len());
        while node > 0 {
            let other = self.tree[node];
            let other_wins = self.is_less(other, winner);
            self.tree[node] = std::hint::select_unpredictable(other_wins, winner, other);
            winner = std::hint::select_unpredictable(other_wins, other, winner);
            node /= 2;
        }
        self.tree[0] = winner;
        Ok(())
    }

    #[inline(always)]
    fn read_entry(&mut self, run: usize, is_new_block: bool) -> MergeEntry {
        let reader = &self.readers[run];
        let is_past_upper = |key| self.upper.is_some_and(|upper| key >= upper);
        if !reader.has_record() {
            return MergeEntry::exhausted(run);
        }
        if is_new_block {
            self.may_pass_upper[run] = is_past_upper(reader.get_last_key_of_block());
        }
        if self.may_pass_upper[run] && is_past_upper(reader.key()) {
            return MergeEntry::exhausted(run);
        }
        let key_suffix = reader.offsets.key + self.shared_prefix_len..reader.offsets.value;
        let digit = read_digit(&reader.bytes, key_suffix);
        MergeEntry { digit, run }
    }

    #[inline(always)]
    fn is_less(&self, a: MergeEntry, b: MergeEntry) -> bool {
        if a.digit == b.digit {
            self.break_tie(a, b)
        } else {
            a.digit < b.digit
        }
    }

    #[inline]
    fn break_tie(&self, a: MergeEntry, b: MergeEntry) -> bool {
        if a.digit == EXHAUSTED {
            return false;
        }
        let left = &self.readers[a.run];
        let right = &self.readers[b.run];
        let key_order = if has_more_bytes(a.digit) {
            left.key().cmp(right.key())
        } else {
            Ordering::Equal
        };
        let compare_values = || {
            let left = &left.bytes[left.offsets.value()];
            let right = &right.bytes[right.offsets.value()];
            match self.order {
                ValueOrder::Any => Ordering::Equal,
                ValueOrder::Input => left.first_chunk::<TASK_LEN>().cmp(&right.first_chunk()),
                ValueOrder::Ascending => left.cmp(right),
            }
        };
        let order = key_order.then_with(compare_values);
        order.then(a.run.cmp(&b.run)).is_lt()
    }
}
