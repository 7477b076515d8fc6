//! Keys in the form that hash tables compare: two words and a hash.

use std::hash::{BuildHasher, Hasher};
use std::hint::select_unpredictable;
use std::num::NonZeroU64;

use foldhash::fast::RandomState;

use crate::util::buffer::{ByteStringArray, overlapping_chunk_offsets};

/// The length of the longest key that is stored inside a [`PackedKey`].
const MAX_INLINE_LEN: usize = 15;
const LONG_KEY_TAG: u64 = 0xff << 56;
/// The arena offset of a long probe. No stored key has it, so none equals a probe by accident.
pub(super) const INVALID_OFFSET: u32 = u32::MAX;

/// A short key is its bytes, with its length plus one in the top byte of `high`. A long key has its
/// hash in `low`; `high` has [`LONG_KEY_TAG`], 24 bits of length and 32 bits of arena offset.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PackedKey {
    low: u64,
    high: NonZeroU64,
}

impl PackedKey {
    /// The 24-bit length field is clamped to this value. The table stores only shorter keys.
    pub(super) const SATURATED_LEN: usize = 0xff_ffff;

    #[inline(always)]
    fn new(low: u64, high: u64) -> Self {
        let high = NonZeroU64::new(high).unwrap_or(NonZeroU64::MAX);
        Self { low, high }
    }

    #[inline(always)]
    pub(super) fn is_long(self) -> bool {
        self.high.get() >= LONG_KEY_TAG
    }

    /// `len` must be at most [`MAX_INLINE_LEN`].
    #[inline(always)]
    pub(crate) fn is_longer_than(self, len: usize) -> bool {
        self.high.get() >> 56 > len as u64 + 1
    }

    /// The bytes and the length of a key of up to seven bytes.
    #[inline(always)]
    pub(crate) fn to_word(self) -> u64 {
        self.low | self.high.get()
    }

    /// Whether this stored key equals `probe`. `get_bytes` is called only for a long `probe`.
    #[inline(always)]
    pub(super) fn matches<'a>(
        self,
        probe: Self,
        arena: &[u8],
        get_bytes: impl FnOnce() -> &'a [u8],
    ) -> bool {
        if probe.is_long() {
            self.low == probe.low
                && self.is_long()
                && bytes_equal(&arena[self.arena_range()], get_bytes())
        } else {
            self == probe
        }
    }

    #[inline(always)]
    pub(super) fn with_offset(self, offset: u32) -> Self {
        Self::new(self.low, self.high.get() >> 32 << 32 | u64::from(offset))
    }

    #[inline(always)]
    pub(super) fn arena_range(self) -> std::ops::Range<usize> {
        let offset = self.high.get() as u32 as usize;
        offset..offset + ((self.high.get() >> 32) as usize & Self::SATURATED_LEN)
    }

    /// A short key's padded bytes, and its length.
    #[inline]
    pub(super) fn inline_bytes(self) -> ([u8; 16], usize) {
        let bytes = (u128::from(self.high.get()) << 64 | u128::from(self.low)).to_le_bytes();
        (bytes, usize::from(bytes[15]) - 1)
    }
}

/// A key to look up.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    pub(crate) key: PackedKey,
    /// The high bits are the best mixed.
    pub(crate) hash: u64,
}

impl Probe {
    #[inline(always)]
    fn new(seeds: &HashSeeds, key: PackedKey) -> Self {
        // Under some seeds, the folded product alone maps similar keys to consecutive slots.
        let folded = folded_multiply([key.low, key.high.get()], seeds[0]);
        let hash = folded.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self { key, hash }
    }
}

/// The keys of one batch, hashed together so that their slots can be prefetched.
#[derive(Clone)]
pub(crate) struct ProbeBatch {
    pub(crate) probes: Vec<Probe>,
    /// The indices in `probes` of the keys longer than [`MAX_INLINE_LEN`].
    pub(super) long_indices: Vec<u32>,
    /// Random, like `seeds`, so that no input can be crafted to collide.
    hasher: RandomState,
    seeds: HashSeeds,
}

/// Random operands of [`folded_multiply`]: a pair for a [`PackedKey`], then one for each of the
/// four 16-byte chunks of a long key.
type HashSeeds = [[u64; 2]; 5];

impl Default for ProbeBatch {
    fn default() -> Self {
        let hasher = RandomState::default();
        Self {
            probes: Vec::new(),
            long_indices: Vec::new(),
            seeds: std::array::from_fn(|pair| [0, 1].map(|half| hasher.hash_one((pair, half)))),
            hasher,
        }
    }
}

/// For each inline length, the mask of the key's bytes, and the top byte of [`PackedKey::high`].
static INLINE_MASKS: [([u64; 2], NonZeroU64); MAX_INLINE_LEN + 1] = {
    let mut masks = [([0; 2], NonZeroU64::MIN); MAX_INLINE_LEN + 1];
    let mut len = 0;
    while len <= MAX_INLINE_LEN {
        let mask = (1_u128 << (8 * len)) - 1;
        let length_tag = NonZeroU64::new((len as u64 + 1) << 56).unwrap();
        masks[len] = ([mask as u64, (mask >> 64) as u64], length_tag);
        len += 1;
    }
    masks
};

impl ProbeBatch {
    /// Replaces `probes` by those of `keys`. `prefetch` gets each hash as soon as it is known.
    #[inline(never)]
    pub(crate) fn load_keys(&mut self, keys: &ByteStringArray, prefetch: impl Fn(u64)) {
        let bytes = keys.bytes().padded();
        let seeds = self.seeds;
        let masks = &INLINE_MASKS;
        let key = PackedKey::new(0, 1); // A placeholder, which the loop overwrites.
        self.probes.resize(keys.len(), Probe { key, hash: 0 });
        self.long_indices.resize(keys.len(), 0);
        let probes = self.probes.as_mut_slice();
        let long_indices = self.long_indices.as_mut_slice();
        let ends = &keys.ends()[..probes.len()];
        let mut long_count = 0;
        let mut start = 0;
        // The first pass treats every key as short, so that mixed lengths mispredict no branch.
        for (index, (probe, &end)) in probes.iter_mut().zip(ends).enumerate() {
            let len = end - start;
            let [low, high] = read_words(bytes, start);
            let (mask, length_tag) = masks[len % 16];
            let high = length_tag | high & mask[1];
            let low = low & mask[0];
            *probe = Probe::new(&seeds, PackedKey { low, high });
            prefetch(select_unpredictable(len > MAX_INLINE_LEN, 0, probe.hash));
            long_indices[long_count] = index as u32;
            long_count += usize::from(len > MAX_INLINE_LEN);
            start = end;
        }
        self.long_indices.truncate(long_count);
        for &index in &self.long_indices {
            let key = pack_long_key(&self.hasher, &seeds, keys.get(index as usize));
            probes[index as usize] = Probe::new(&seeds, key);
            prefetch(probes[index as usize].hash);
        }
    }

    /// Returns the hash that `key` had as a probe.
    #[inline]
    pub(super) fn hash_stored_key(&self, mut key: PackedKey) -> u64 {
        if key.is_long() {
            key = key.with_offset(INVALID_OFFSET);
        }
        Probe::new(&self.seeds, key).hash
    }
}

#[inline(always)]
fn pack_long_key(hasher: &RandomState, seeds: &HashSeeds, bytes: &[u8]) -> PackedKey {
    let hash = if let Some(offsets) = overlapping_chunk_offsets(bytes.len()) {
        let hash_chunk =
            |index: usize| folded_multiply(read_words(bytes, offsets[index]), seeds[index + 1]);
        hash_chunk(0) ^ hash_chunk(1) ^ hash_chunk(2) ^ hash_chunk(3)
    } else {
        let mut hasher = hasher.build_hasher();
        hasher.write(bytes);
        hasher.finish()
    };
    let len = bytes.len().min(PackedKey::SATURATED_LEN) as u64;
    PackedKey::new(hash, LONG_KEY_TAG | len << 32 | u64::from(INVALID_OFFSET))
}

/// `left == right`, without a branch on the length for 16 to 64 bytes.
#[inline]
fn bytes_equal(left: &[u8], right: &[u8]) -> bool {
    match overlapping_chunk_offsets(left.len()) {
        Some([first, second, third, fourth]) if left.len() == right.len() => {
            let equal_at = |offset| left[offset..offset + 16] == right[offset..offset + 16];
            equal_at(first) & equal_at(second) & equal_at(third) & equal_at(fourth)
        }
        _ => left == right,
    }
}

#[inline(always)]
fn read_words(bytes: &[u8], offset: usize) -> [u64; 2] {
    let chunk = bytes[offset..][..16].try_into();
    let bits = u128::from_le_bytes(chunk.expect("`chunk` has 16 bytes"));
    [bits as u64, (bits >> 64) as u64]
}

#[inline(always)]
fn folded_multiply(words: [u64; 2], seeds: [u64; 2]) -> u64 {
    let product = u128::from(words[0] ^ seeds[0]) * u128::from(words[1] ^ seeds[1]);
    product as u64 ^ (product >> 64) as u64
}
