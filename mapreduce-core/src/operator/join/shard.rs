//! A hash table from keys to `u32` payloads, in which a lookup usually reads one cache line.

use std::hint::select_unpredictable;

use crate::error::{Error, ErrorKind, Result};
use crate::operator::combine::probe::Probe;
use crate::util::buffer::ByteStringArray;
use crate::util::os_hints::{allocate_with_huge_pages, prefetch_at};

/// The payload of a key that is not in the table.
pub(super) const ABSENT: u32 = u32::MAX;
const BUCKET_SLOTS: usize = 5;
/// The length of the longest key that is its own [fingerprint](compute_fingerprint).
const MAX_SHORT_LEN: usize = 7;
/// The size of a long key's record header, its payload and length; also the alignment of records.
const HEADER_BYTES: usize = 8;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    /// Zero for an empty slot.
    fingerprints: [u64; BUCKET_SLOTS],
    /// A short key's payload, or the offset of a long key's record divided by [`HEADER_BYTES`].
    slots: [u32; BUCKET_SLOTS],
    len: u32,
}

pub(super) struct KeyShard {
    /// A full bucket overflows into the next.
    buckets: Vec<Bucket>,
    remaining_capacity: usize,
    /// For each long key, a header and then its bytes.
    records: Vec<u8>,
}

/// A short key's bytes and length, or a long key's hash. It is never zero.
#[inline(always)]
fn compute_fingerprint(probe: &Probe) -> u64 {
    select_unpredictable(is_long(probe), probe.hash | 0xff << 56, probe.key.to_word())
}

#[inline(always)]
pub(super) fn is_long(probe: &Probe) -> bool {
    probe.key.is_longer_than(MAX_SHORT_LEN)
}

impl KeyShard {
    /// Creates a table that `key_count` keys fill by half.
    pub(super) fn new(key_count: usize) -> Self {
        let bucket_count = 2 * key_count / BUCKET_SLOTS + 2;
        let mut buckets = allocate_with_huge_pages(bucket_count);
        buckets.resize(bucket_count, Bucket::default());
        Self {
            buckets,
            remaining_capacity: bucket_count * BUCKET_SLOTS - 1,
            records: Vec::new(),
        }
    }

    #[inline(always)]
    fn bucket_index(&self, hash: u64) -> usize {
        ((u128::from(hash) * self.buckets.len() as u128) >> u64::BITS) as usize
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u64) {
        prefetch_at(self.buckets.as_ptr(), self.bucket_index(hash));
    }

    /// Returns the slot of the key's first bucket that has its fingerprint, without branching. For
    /// a short key that is its payload. A key that overflowed the bucket also gives [`ABSENT`].
    #[inline(always)]
    pub(super) fn probe_first_bucket(&self, probe: &Probe) -> u32 {
        let bucket = &self.buckets[self.bucket_index(probe.hash)];
        let expected = compute_fingerprint(probe);
        let slots = bucket.fingerprints.iter().zip(bucket.slots);
        slots.fold(ABSENT, |found, (&fingerprint, slot)| {
            select_unpredictable(fingerprint == expected, slot, found)
        })
    }

    /// Prefetches what [`Self::get_payload`] reads after [`Self::probe_first_bucket`] has returned
    /// `slot`: the next bucket, or a long key's record.
    #[inline(always)]
    pub(super) fn prefetch_second_access(&self, probe: &Probe, slot: u32) {
        match slot {
            ABSENT => prefetch_at(self.buckets.as_ptr(), self.bucket_index(probe.hash) + 1),
            _ => prefetch_at(self.records.as_ptr(), slot as usize * HEADER_BYTES),
        }
    }

    /// `probe` is for the key at `index` in `keys`.
    #[inline(always)]
    pub(super) fn get_payload(&self, probe: &Probe, keys: &ByteStringArray, index: usize) -> u32 {
        match self.find_slot(probe, || keys.get(index)) {
            Err(_) => ABSENT,
            Ok((bucket_index, slot_index)) => match self.buckets[bucket_index].slots[slot_index] {
                slot if is_long(probe) => self.read_header(slot)[0],
                payload => payload,
            },
        }
    }

    /// Sets the payload of `key` to `update` of its current one, which may be [`ABSENT`].
    #[inline(always)]
    pub(super) fn upsert(
        &mut self,
        probe: &Probe,
        key: &[u8],
        update: impl FnOnce(u32) -> Result<u32>,
    ) -> Result<()> {
        match self.find_slot(probe, || key) {
            Ok((bucket_index, slot_index)) => {
                let slot = self.buckets[bucket_index].slots[slot_index];
                if is_long(probe) {
                    let payload = update(self.read_header(slot)[0])?;
                    let record = &mut self.records[slot as usize * HEADER_BYTES..];
                    record[..4].copy_from_slice(&payload.to_ne_bytes());
                } else {
                    self.buckets[bucket_index].slots[slot_index] = update(slot)?;
                }
            }
            Err(bucket_index) => {
                let remaining_capacity = self.remaining_capacity.checked_sub(1);
                self.remaining_capacity = remaining_capacity.ok_or_else(too_large_error)?;
                let mut slot = update(ABSENT)?;
                if is_long(probe) {
                    slot = self.append_record(key, slot)?;
                }
                let bucket = &mut self.buckets[bucket_index];
                bucket.fingerprints[bucket.len as usize] = compute_fingerprint(probe);
                bucket.slots[bucket.len as usize] = slot;
                bucket.len += 1;
            }
        }
        Ok(())
    }

    /// Returns the key's bucket index and slot index, or the index of the bucket to insert it into.
    #[inline(always)]
    fn find_slot<'a>(
        &self,
        probe: &Probe,
        get_key: impl Fn() -> &'a [u8],
    ) -> Result<(usize, usize), usize> {
        let expected = compute_fingerprint(probe);
        let mut bucket_index = self.bucket_index(probe.hash);
        loop {
            let bucket = &self.buckets[bucket_index];
            let mut match_mask = (0..BUCKET_SLOTS).fold(0_u32, |mask, index| {
                mask | u32::from(bucket.fingerprints[index] == expected) << index
            });
            while match_mask != 0 {
                let slot_index = match_mask.trailing_zeros() as usize;
                if !is_long(probe) || self.read_long_key(bucket.slots[slot_index]) == get_key() {
                    return Ok((bucket_index, slot_index));
                }
                match_mask &= match_mask - 1;
            }
            if (bucket.len as usize) < BUCKET_SLOTS {
                return Err(bucket_index);
            }
            bucket_index += 1;
            if bucket_index >= self.buckets.len() {
                bucket_index = 0;
            }
        }
    }

    /// Returns the payload and the length of the long key whose record `slot` refers to.
    #[inline(always)]
    fn read_header(&self, slot: u32) -> [u32; 2] {
        let (fields, _) = self.records[slot as usize * HEADER_BYTES..].as_chunks();
        [0, 1].map(|index| u32::from_ne_bytes(fields[index]))
    }

    #[inline(always)]
    fn read_long_key(&self, slot: u32) -> &[u8] {
        &self.records[(slot as usize + 1) * HEADER_BYTES..][..self.read_header(slot)[1] as usize]
    }

    /// Returns the slot that refers to the new record.
    fn append_record(&mut self, key: &[u8], payload: u32) -> Result<u32> {
        let slot = to_u31(self.records.len() / HEADER_BYTES)?;
        let header = [payload, to_u31(key.len())?].map(u32::to_ne_bytes);
        self.records.extend_from_slice(header.as_flattened());
        self.records.extend_from_slice(key);
        let padded_len = self.records.len().next_multiple_of(HEADER_BYTES);
        self.records.resize(padded_len, 0);
        Ok(slot)
    }
}

/// Checks that the top bit of `index` is clear, and that setting it does not give [`ABSENT`].
#[inline]
pub(super) fn to_u31(index: usize) -> Result<u32> {
    let fits = index < i32::MAX as usize;
    fits.then_some(index as u32).ok_or_else(too_large_error)
}

#[cold]
fn too_large_error() -> Error {
    let message =
        "the second flow of a broadcast join has too many pairs, or too long keys: use `join`";
    Error::new(ErrorKind::Usage, message)
}
