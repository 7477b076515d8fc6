//! An estimate of a distinct count in bounded memory, by HyperLogLog.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use datasketches::hll::{HllSketch, HllType, HllUnion};
use serde::Serializer;

use super::merge::Merge;
use super::numeric_summary::{NumericSummary, impl_numeric_summary};
use super::sketch::{LazySketch, Sketch};

/// The base-2 logarithm of the number of one-byte registers.
const LOG_REGISTER_COUNT: u8 = 14;

/// An estimate of the number of distinct items, for [`merge`](super::merge). It is written as an
/// integer.
///
/// The relative standard error is 0.81%, so 99.7% of estimates are within 2.5%. It takes at most
/// 16 KiB. The estimate depends only on the set of the items' hashes, never on their order.
///
/// ```
/// use mapreduce_core::combine::{self, ApproxDistinct};
///
/// let mut visitors = ApproxDistinct::from_iter(["bo", "al"]);
/// combine::merge(&mut visitors, "bo".into());
/// assert_eq!(visitors.value(), 2);
/// ```
#[derive(Clone, Debug, Default)]
pub struct ApproxDistinct(LazySketch<HllUnion>);

impl ApproxDistinct {
    /// The estimated number of distinct items.
    pub fn value(&self) -> u64 {
        match &self.0 {
            LazySketch::Empty => 0,
            LazySketch::One(_) => 1,
            // Unlike `estimate`, this does not depend on the order of the updates.
            LazySketch::Many(sketch) => sketch.composite_estimate().round() as u64,
        }
    }
}

impl<T: Hash> From<T> for ApproxDistinct {
    /// The count of one item. It allocates nothing, and `item` may be borrowed.
    #[inline]
    fn from(item: T) -> Self {
        // This hasher has fixed keys, so all processes of a job agree.
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        Self(LazySketch::One(hasher.hash_one(item)))
    }
}

impl Merge for ApproxDistinct {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}

impl NumericSummary for ApproxDistinct {
    const EXPECTING: &str =
        "an `ApproxDistinct` with its sketch; read one that was written out as a `u64`";

    fn serialize_output<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.value())
    }

    fn with_state<R>(&self, use_state: impl FnOnce(&[u8]) -> R) -> R {
        self.0.with_state(use_state)
    }

    fn from_state(state: &[u8]) -> Option<Self> {
        LazySketch::from_state(state).map(Self)
    }
}

impl_numeric_summary!(ApproxDistinct, display);

impl Sketch for HllUnion {
    fn create() -> Self {
        Self::new(LOG_REGISTER_COUNT).expect("`LOG_REGISTER_COUNT` is between 4 and 21")
    }

    #[inline]
    fn insert_item(&mut self, hash: u64) {
        self.update_value(hash);
    }

    fn merge_sketch(&mut self, other: &Self) {
        self.update(&other.to_sketch(HllType::Hll8));
    }

    fn encode(&self) -> Vec<u8> {
        self.serialize(HllType::Hll8)
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut union = Self::create();
        union.update(&HllSketch::deserialize(bytes).ok()?);
        Some(union)
    }
}
