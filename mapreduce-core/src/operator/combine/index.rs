//! The index of the combining table: an open-addressing map from hashes to entry indices.

use crate::util::os_hints::{allocate_with_huge_pages, prefetch_at};

/// As many slots as one vector instruction compares.
const BUCKET_SLOTS: usize = 4;

/// An empty slot is zero. An occupied one has an entry's index plus one in the bits of
/// [`IndexView::mask`], and a tag from its hash above them. A full bucket overflows into the next.
type Bucket = [u32; BUCKET_SLOTS];

/// The bucket count is a power of two, and some slot is always empty.
pub(super) struct HashIndex(Vec<Bucket>);

/// A borrowed [`HashIndex`], in a form that stays in registers.
#[derive(Clone, Copy)]
pub(super) struct IndexView<'a> {
    buckets: &'a [Bucket],
    /// The slot count minus one.
    mask: u32,
}

/// The index of an empty slot.
pub(super) struct VacantSlot(usize);

impl HashIndex {
    pub(super) const MIN_SLOTS: usize = BUCKET_SLOTS;
    pub(super) const MAX_SLOTS: usize = 1 << 28;

    pub(super) fn new(slot_count: usize) -> Self {
        let mut buckets = allocate_with_huge_pages(slot_count / BUCKET_SLOTS);
        buckets.resize(slot_count / BUCKET_SLOTS, [0; BUCKET_SLOTS]);
        Self(buckets)
    }

    #[inline(always)]
    pub(super) fn slot_count(&self) -> usize {
        self.0.len() * BUCKET_SLOTS
    }

    /// The load factor is 1/4 while the index is small, and 1/2 once it is large.
    #[inline]
    pub(super) fn entry_capacity(slot_count: usize) -> usize {
        (slot_count / 2).min((slot_count / 4).max(slot_count.saturating_sub(1 << 18)))
    }

    #[inline(always)]
    pub(super) fn view(&self) -> IndexView<'_> {
        // This lets the compiler omit a bounds check from each lookup.
        assert!(!self.0.is_empty(), "an index has at least one bucket");
        IndexView {
            buckets: &self.0,
            mask: self.slot_count() as u32 - 1,
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, slot: VacantSlot, hash: u64, entry_index: usize) {
        self.0.as_flattened_mut()[slot.0] = self.view().tag(hash) | (entry_index as u32 + 1);
    }

    pub(super) fn clear(&mut self) {
        self.0.fill([0; BUCKET_SLOTS]);
    }
}

impl IndexView<'_> {
    #[inline(always)]
    fn bucket_index(self, hash: u64) -> usize {
        (hash >> 32) as usize & (self.buckets.len() - 1)
    }

    #[inline(always)]
    fn tag(self, hash: u64) -> u32 {
        hash as u32 & !self.mask
    }

    #[inline(always)]
    pub(super) fn prefetch(self, hash: u64) {
        prefetch_at(self.buckets.as_ptr(), self.bucket_index(hash));
    }

    /// Returns the probable entry index for `hash`, without branching. The result is arbitrary
    /// unless exactly one slot of the first bucket has its tag.
    #[inline(always)]
    pub(super) fn probe_first_bucket(self, hash: u64) -> u32 {
        let tag = self.tag(hash);
        let candidates = self.buckets[self.bucket_index(hash)].map(|slot| {
            let has_tag = slot & !self.mask == tag;
            if has_tag { slot & self.mask } else { 0 }
        });
        let merged = candidates.into_iter().fold(0, std::ops::BitOr::bitor);
        merged.saturating_sub(1)
    }

    /// Returns the first entry index for `hash` that `is_match` accepts, or the slot for a new one.
    #[inline(always)]
    pub(super) fn find_entry(
        self,
        hash: u64,
        is_match: impl Fn(usize) -> bool,
    ) -> Result<usize, VacantSlot> {
        let slots = self.buckets.as_flattened();
        let tag = self.tag(hash);
        let mut slot_index = self.bucket_index(hash) * BUCKET_SLOTS;
        while slots[slot_index] != 0 {
            let untagged = slots[slot_index] ^ tag;
            if untagged <= self.mask && is_match(untagged as usize - 1) {
                return Ok(untagged as usize - 1);
            }
            slot_index = (slot_index + 1) & self.mask as usize;
        }
        Err(VacantSlot(slot_index))
    }
}
