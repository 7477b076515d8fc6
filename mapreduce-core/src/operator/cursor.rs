//! Iterates over the groups of a [`GroupSource`], one value at a time.

use std::mem::needs_drop;

use super::groups::{GroupBatch, GroupSource};
use super::value_encoding::ValueEncoding;
use crate::error::Error;
use crate::util::buffer::ByteStringArray;
use crate::util::panic::catch_panic;
use crate::value::Value;

/// A position in the values of a source's groups.
///
/// The caller owns the keys, so that a reducer can borrow its key while its values are read from
/// one batch after another.
pub(super) struct GroupCursor<V> {
    batch: GroupBatch,
    encoding: ValueEncoding<V>,
    /// The values of `batch` that are already decoded, each at its [`Self::slot_index`].
    decoded: Vec<Option<V>>,
    /// Whether every value of `batch` was decoded when it was filled.
    is_batch_decoded: bool,
    /// Whether `batch.keys` has yet to be moved to the caller.
    has_new_keys: bool,
    /// The index in `batch` of the group after the current one.
    next_group: usize,
    /// The indices in `batch` of the current group's unread values.
    unread: std::ops::Range<usize>,
    /// The number of values in the current group so far, read or not.
    pub(super) group_len: u64,
    /// The error that ended the values early, which the iterator could not return.
    pub(super) failure: Option<Error>,
}

impl<V: Value> GroupCursor<V> {
    /// Small values without a destructor are decoded a batch at a time, in a loop that has no group
    /// boundary to mispredict. Others would load the allocator, and the reducer may skip them.
    const DECODES_EAGERLY: bool = !needs_drop::<V>() && size_of::<V>() <= 32;

    pub(super) fn new(encoding: ValueEncoding<V>) -> Self {
        Self {
            batch: GroupBatch::default(),
            encoding,
            decoded: Vec::new(),
            is_batch_decoded: false,
            has_new_keys: false,
            next_group: 0,
            unread: 0..0,
            group_len: 0,
            failure: None,
        }
    }

    /// Moves to the next group, and returns the index of its key in `keys`.
    /// [`Self::finish_group`] must have been called for the current group.
    #[inline(always)]
    pub(super) fn next_group(
        &mut self,
        source: &mut dyn GroupSource,
        keys: &mut ByteStringArray,
    ) -> Option<usize> {
        if self.next_group == self.batch.group_count() && !self.refill_batch(source) {
            return None;
        }
        if std::mem::take(&mut self.has_new_keys) {
            std::mem::swap(keys, &mut self.batch.keys);
        }
        self.group_len = 0;
        self.enter_group();
        Some(self.next_group - 1)
    }

    #[inline(always)]
    fn enter_group(&mut self) {
        self.unread = self.batch.value_range(self.next_group);
        self.group_len += self.unread.len() as u64;
        self.next_group += 1;
    }

    /// Lazily decoded values may be large, so they share one slot. Only `push_front` fills it.
    #[inline(always)]
    fn slot_index(value_index: usize) -> usize {
        usize::from(Self::DECODES_EAGERLY) * value_index
    }

    #[inline(always)]
    pub(super) fn next_value(&mut self, source: &mut &mut dyn GroupSource) -> Option<V> {
        if self.unread.is_empty() && !self.continue_group(*source) {
            return None;
        }
        let index = self.unread.start;
        self.unread.start += 1;
        let slot = self.decoded.get_mut(Self::slot_index(index));
        match slot.and_then(Option::take) {
            None if Self::DECODES_EAGERLY => self.decode_value_cold(index),
            None => self.decode_value(index),
            value => value,
        }
    }

    #[cold]
    #[inline(never)]
    fn decode_value_cold(&mut self, index: usize) -> Option<V> {
        self.decode_value(index)
    }

    #[inline(always)]
    fn decode_value(&mut self, index: usize) -> Option<V> {
        let value = self.encoding.decode(self.batch.values.get(index));
        value.map_err(|error| self.fail(error)).ok()
    }

    /// The group's unread values if all are decoded, as an iterator with a trusted length.
    #[inline(always)]
    pub(super) fn take_decoded_group(&mut self) -> Option<impl Iterator<Item = V>> {
        (Self::DECODES_EAGERLY && self.is_batch_decoded && !self.may_continue()).then(|| {
            let slots = self.decoded[self.unread.clone()].iter_mut();
            slots.map(|slot| slot.take().expect("an unread slot has a value"))
        })
    }

    /// Makes `value` the only unread value of a group that has been read to its end.
    #[inline]
    pub(super) fn push_front(&mut self, value: V) {
        if self.failure.is_none() {
            self.unread.start -= 1;
            let slot_index = Self::slot_index(self.unread.start);
            if self.decoded.len() <= slot_index {
                self.decoded.resize_with(slot_index + 1, || None);
            }
            self.decoded[slot_index] = Some(value);
        }
    }

    /// The number of the group's values that can be read without a refill.
    #[inline(always)]
    pub(super) fn buffered_count(&self) -> usize {
        self.unread.len()
    }

    /// Whether the current group has more values in the next batch.
    #[inline(always)]
    pub(super) fn may_continue(&self) -> bool {
        self.batch.continues && self.next_group == self.batch.group_count()
    }

    /// Skips the values that the reducer did not read.
    #[inline(always)]
    pub(super) fn finish_group(&mut self, source: &mut dyn GroupSource) {
        if !Self::DECODES_EAGERLY {
            self.decoded.clear();
        }
        while self.continue_group(source) {}
    }

    /// Ends the current group's values. The task fails with `error` when the reducer returns.
    #[cold]
    pub(super) fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
        self.batch.continues = false;
        self.unread = 0..0;
    }

    /// Moves to the current group's values in the next batch, and returns whether there are any.
    #[inline(always)]
    fn continue_group(&mut self, source: &mut dyn GroupSource) -> bool {
        let continues = self.may_continue() && self.refill_batch(source);
        if continues {
            self.enter_group();
        }
        continues
    }

    #[inline(never)]
    fn refill_batch(&mut self, source: &mut dyn GroupSource) -> bool {
        self.next_group = 0;
        self.has_new_keys = true;
        let has_values = source.refill(&mut self.batch).unwrap_or_else(|error| {
            self.batch.clear();
            self.fail(error);
            false
        });
        // A value that fails here fails again in `next_value`, when its key is known.
        let decode_all = || {
            self.encoding
                .decode_all(&self.batch.values, &mut self.decoded)
        };
        self.is_batch_decoded = Self::DECODES_EAGERLY && catch_panic(decode_all) == Ok(true);
        if !self.is_batch_decoded {
            self.decoded.clear();
        }
        has_values
    }
}
