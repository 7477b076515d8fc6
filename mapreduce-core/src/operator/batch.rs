//! The unit in which pairs move between operators.

use std::mem::needs_drop;

use crate::util::buffer::ByteStringArray;

/// Enough to amortise the dynamic call and to prefetch ahead, and small enough to stay in L1.
const BATCH_PAIRS: usize = 320;
const BATCH_BYTES: usize = 40 << 10;

/// Pairs in transit from one operator to the next.
pub(crate) struct PairBatch<V> {
    /// The encoded keys.
    pub(crate) keys: ByteStringArray,
    /// The encoded values of the first keys, if the downstream operator supplies an encoder.
    pub(super) encoded_values: ByteStringArray,
    /// The values of the remaining keys.
    pub(crate) values: Vec<V>,
    /// An estimate of the heap memory that `values` own, in bytes.
    pub(crate) heap_bytes: usize,
    /// Whether a [timer](super::timer) interval has ended since `values` was empty.
    pub(super) has_expired: bool,
    /// The output names that were passed to `emit_to`, and the indices of those pairs, ascending.
    pub(crate) routes: ByteStringArray,
    pub(crate) routed_indices: Vec<usize>,
}

impl<V> Default for PairBatch<V> {
    fn default() -> Self {
        Self {
            keys: ByteStringArray::default(),
            encoded_values: ByteStringArray::default(),
            values: Vec::new(),
            heap_bytes: 0,
            has_expired: false,
            routes: ByteStringArray::default(),
            routed_indices: Vec::new(),
        }
    }
}

impl<V> PairBatch<V> {
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        // Charging each pair a share of `BATCH_BYTES` enforces both limits with one comparison.
        let bytes_per_pair = (BATCH_BYTES / BATCH_PAIRS).max(size_of::<V>());
        let bytes = self.keys.len() * bytes_per_pair + self.keys.bytes().len();
        if needs_drop::<V>() {
            bytes + self.heap_bytes + self.encoded_values.bytes().len() >= BATCH_BYTES
                || self.has_expired
        } else {
            bytes >= BATCH_BYTES
        }
    }

    /// The estimated memory of the keys and values.
    pub(super) fn get_byte_size(&self) -> usize {
        let encoded_bytes = self.keys.bytes().len() + self.encoded_values.bytes().len();
        encoded_bytes + size_of_val(self.values.as_slice()) + self.heap_bytes
    }

    /// Keeps the first `len` pairs, and discards any partly written one.
    pub(super) fn truncate(&mut self, len: usize) {
        self.keys.truncate(len);
        let encoded_count = len.min(self.encoded_values.len());
        self.encoded_values.truncate(encoded_count);
        self.values.truncate(len - encoded_count);
        let routed_count = self.routed_indices.partition_point(|&index| index < len);
        self.routed_indices.truncate(routed_count);
        self.routes.truncate(routed_count);
    }

    pub(super) fn clear(&mut self) {
        self.keys.clear();
        self.encoded_values.clear();
        self.values.clear();
        self.routes.clear();
        self.routed_indices.clear();
        self.heap_bytes = 0;
        self.has_expired = false;
    }
}
