//! A hash table from encoded keys to values.
//!
//! Its cost is dominated by cache misses, TLB misses and branch mispredictions. Therefore:
//!
//! - Entries are stored in insertion order, which packs the frequent keys into few pages. Only the
//!   index, of four bytes per slot, is accessed at random. (With the entries in the slots, word
//!   count spent half of its lookup time on page walks.)
//! - A short key is stored inline in its entry, next to its value.
//! - A batch is processed in three passes: hash the keys and prefetch their slots; predict each
//!   key's entry and prefetch it; combine. Only the last pass branches on the data, and only when a
//!   prediction is wrong.
//! - The passes are short. A prefetch that misses the TLB cannot retire, so other work between
//!   prefetches leaves fewer in flight. (One fused loop took a fifth longer, and prefetching from
//!   `emit` gained nothing.)

use std::mem::needs_drop;
use std::vec::Drain;

use super::index::HashIndex;
use super::probe::{INVALID_OFFSET, PackedKey, Probe, ProbeBatch};
use crate::error::{JobResult, Result};
use crate::operator::batch::PairBatch;
use crate::operator::combiner::Combiner;
use crate::operator::resident_limit::MemoryMonitor;
use crate::util::buffer::ByteStringArray;
use crate::util::os_hints::{allocate_with_huge_pages, prefetch_at};

pub(super) struct CombineTable<V> {
    index: HashIndex,
    entries: Vec<(PackedKey, V)>,
    /// The bytes of the long keys.
    arena: Vec<u8>,
    /// The limit for `index`, `entries` and `arena` together.
    limit_bytes: usize,
    /// The keys of the current batch.
    probes: ProbeBatch,
    /// For each of `probes`, its probable index in `entries`; arbitrary if the key is absent.
    predictions: Vec<u32>,
}

impl<V: 'static> CombineTable<V> {
    pub(super) fn new(limit_bytes: usize) -> Self {
        Self {
            index: HashIndex::new(HashIndex::MIN_SLOTS),
            entries: Vec::new(),
            arena: Vec::new(),
            limit_bytes,
            probes: ProbeBatch::default(),
            predictions: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn has_capacity_for(&self, key_count: usize) -> bool {
        self.len() + key_count <= HashIndex::entry_capacity(self.index.slot_count())
    }

    /// Whether twice this size fits the limit, as the allocator may retain the smaller allocations.
    fn fits_limit(&self, slot_count: usize, arena_bytes: usize) -> bool {
        let entry_bytes = HashIndex::entry_capacity(slot_count) * size_of::<(PackedKey, V)>();
        2 * (slot_count * size_of::<u32>() + entry_bytes + arena_bytes) <= self.limit_bytes
    }

    /// Doubles the capacity if `limit_bytes` allows, and returns whether it did.
    pub(super) fn try_grow(&mut self) -> bool {
        let slot_count = 2 * self.index.slot_count();
        if slot_count > HashIndex::MAX_SLOTS || !self.fits_limit(slot_count, self.arena.len()) {
            return false;
        }
        let mut entries = allocate_with_huge_pages(HashIndex::entry_capacity(slot_count));
        entries.append(&mut self.entries);
        self.entries = entries;
        self.index = HashIndex::new(slot_count);
        for (entry_index, &(key, _)) in self.entries.iter().enumerate() {
            let hash = self.probes.hash_stored_key(key);
            if let Err(slot) = self.index.view().find_entry(hash, |_| false) {
                self.index.insert(slot, hash, entry_index);
            }
        }
        true
    }

    /// Combines or inserts each pair of `batch`, and moves those that it cannot to `overflow`.
    /// Returns how many were combined. If the combiner fails, `current` is the index of the pair.
    pub(super) fn fold_batch<Form>(
        &mut self,
        batch: &mut PairBatch<V>,
        combiner: &impl Combiner<V, Form>,
        overflow: &mut PairBatch<V>,
        monitor: &mut MemoryMonitor,
        current: &mut usize,
    ) -> JobResult<usize> {
        let keys = &batch.keys;
        let mut values = batch.values.drain(..);
        self.predict_entries(keys);
        let mut miss_count = 0;
        loop {
            let is_full = !self.has_capacity_for(1);
            let Some(value) = self.fold_predicted(&mut values, combiner, monitor, current)? else {
                return Ok(keys.len() - miss_count);
            };
            // A full table leaves the few keys outside their first bucket to the reduce side.
            let rejected = if is_full || needs_drop::<V>() && monitor.is_exceeded {
                Some(value)
            } else {
                let probe = self.probes.probes[*current];
                self.upsert(&probe, keys.get(*current), value, combiner, &mut miss_count)?
            };
            if let Some(value) = rejected {
                overflow.keys.push_from(keys, *current);
                overflow.values.push(value);
                miss_count += 1;
            }
            *current += 1;
        }
    }

    /// Fills `predictions`, and prefetches those entries. The probe of a correctly predicted long
    /// key is replaced by the stored key, so that `==` matches it.
    #[inline(never)]
    fn predict_entries(&mut self, keys: &ByteStringArray) {
        let view = self.index.view();
        let entries = self.entries.as_slice();
        self.probes.load_keys(keys, |hash| view.prefetch(hash));
        self.predictions.resize(keys.len(), 0);
        let predictions = self.predictions.as_mut_slice();
        for (prediction, probe) in predictions.iter_mut().zip(&self.probes.probes) {
            *prediction = view.probe_first_bucket(probe.hash);
            let entry = entries.as_ptr().wrapping_add(*prediction as usize);
            prefetch_at(entry.cast::<u8>(), 0);
            prefetch_at(entry.cast::<u8>(), size_of::<(PackedKey, V)>() - 1);
        }
        let long_indices = self.probes.long_indices.iter().map(|&index| index as usize);
        let predicted_keys = long_indices
            .filter_map(|index| Some((index, entries.get(predictions[index] as usize)?.0)));
        for (_, key) in predicted_keys.clone() {
            let range = key.arena_range();
            prefetch_at(self.arena.as_ptr(), range.start);
            prefetch_at(self.arena.as_ptr(), range.end.wrapping_sub(1));
        }
        for (index, key) in predicted_keys {
            let probe_key = &mut self.probes.probes[index].key;
            if key.matches(*probe_key, &self.arena, || keys.get(index)) {
                *probe_key = key;
            }
        }
    }

    /// Combines the pairs from index `current` on into their predicted entries. Stops at the first
    /// for which that is not possible, and returns its value.
    #[inline(always)]
    fn fold_predicted<Form>(
        &mut self,
        values: &mut Drain<'_, V>,
        combiner: &impl Combiner<V, Form>,
        monitor: &mut MemoryMonitor,
        current: &mut usize,
    ) -> JobResult<Option<V>> {
        let entries = self.entries.as_mut_slice();
        let probes = self.probes.probes.as_slice();
        let predictions = &self.predictions[..probes.len()];
        let mut index = *current;
        while index < probes.len()
            && let Some(value) = values.next()
        {
            *current = index;
            if needs_drop::<V>() && monitor.poll() {
                return Ok(Some(value));
            }
            match entries.get_mut(predictions[index] as usize) {
                Some((key, total)) if *key == probes[index].key => {
                    if let Some(rejected) = combiner.combine_or_reject(total, value)? {
                        return Ok(Some(rejected));
                    }
                }
                _ => return Ok(Some(value)),
            }
            index += 1;
        }
        Ok(None)
    }

    /// Combines or inserts a pair by a full lookup. Returns a value that must go downstream instead.
    #[inline(never)]
    fn upsert<Form>(
        &mut self,
        probe: &Probe,
        key_bytes: &[u8],
        value: V,
        combiner: &impl Combiner<V, Form>,
        insert_count: &mut usize,
    ) -> JobResult<Option<V>> {
        let found = self.index.view().find_entry(probe.hash, |entry_index| {
            (self.entries[entry_index].0).matches(probe.key, &self.arena, || key_bytes)
        });
        match found {
            Ok(entry_index) => {
                let total = &mut self.entries[entry_index].1;
                // Evicting the total lets the key's later values be combined again.
                let rejected = combiner.combine_or_reject(total, value)?;
                Ok(rejected.map(|value| std::mem::replace(total, value)))
            }
            Err(slot) => {
                let key = match probe.key {
                    key if key.is_long() => self.store_long_key(key, key_bytes),
                    key => Some(key),
                };
                let Some(key) = key else {
                    return Ok(Some(value));
                };
                self.index.insert(slot, probe.hash, self.entries.len());
                self.entries.push((key, value));
                *insert_count += 1;
                Ok(None)
            }
        }
    }

    /// Copies `bytes` to `arena` if they fit, and returns `key` with their offset.
    fn store_long_key(&mut self, key: PackedKey, bytes: &[u8]) -> Option<PackedKey> {
        let offset = u32::try_from(self.arena.len()).unwrap_or(INVALID_OFFSET);
        let required_len = self.arena.len() + bytes.len();
        if offset == INVALID_OFFSET
            || bytes.len() >= PackedKey::SATURATED_LEN
            || !self.fits_limit(self.index.slot_count(), required_len)
        {
            return None;
        }
        if required_len > self.arena.capacity() {
            let mut arena = allocate_with_huge_pages(2 * required_len);
            arena.extend_from_slice(&self.arena);
            self.arena = arena;
        }
        self.arena.extend_from_slice(bytes);
        Some(key.with_offset(offset))
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &V> {
        self.entries.iter().map(|(_, value)| value)
    }

    /// Passes every entry to `consume`. The table keeps its capacity.
    pub(super) fn drain(&mut self, mut consume: impl FnMut(&[u8], V) -> Result<()>) -> Result<()> {
        self.index.clear();
        for (key, value) in self.entries.drain(..) {
            let (inline_bytes, len) = key.inline_bytes();
            let key_bytes = if key.is_long() {
                &self.arena[key.arena_range()]
            } else {
                &inline_bytes[..len]
            };
            consume(key_bytes, value)?;
        }
        self.arena.clear();
        Ok(())
    }
}
