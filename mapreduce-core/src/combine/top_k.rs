//! The `K` greatest items, as a value that can be merged.

use std::iter::Chain;
use std::{option, vec};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::extremes::{Ranked, compare};
use super::merge::Merge;

/// The `K` greatest items seen, as [`Ranked`] orders them, for [`merge`](super::merge).
///
/// Duplicates count as separate items. Wrap items in `Reverse` to keep the least. It is written as a
/// list, greatest first.
///
/// ```
/// use mapreduce_core::combine::{self, TopK};
///
/// let mut best = TopK::<_, 2>::from((0.5, 'a'));
/// combine::merge(&mut best, TopK::from((0.9, 'b')));
/// combine::merge(&mut best, TopK::from((0.7, 'c')));
/// assert_eq!(Vec::from_iter(best), [(0.9, 'b'), (0.7, 'c')]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct TopK<T, const K: usize> {
    /// Stored inline, so that emitting one item allocates nothing. `None` only if there are no items.
    greatest: Option<T>,
    /// Descending, and fewer than `K`.
    others: Vec<T>,
}

impl<T, const K: usize> TopK<T, K> {
    /// Creates an empty `TopK`.
    #[inline]
    pub const fn new() -> Self {
        const { assert!(K > 0, "a `TopK` must keep at least one item") };
        Self {
            greatest: None,
            others: Vec::new(),
        }
    }

    /// The number of items kept: `K`, or all if there were fewer.
    pub fn len(&self) -> usize {
        usize::from(self.greatest.is_some()) + self.others.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.greatest.is_none()
    }

    /// The items, greatest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.greatest.iter().chain(&self.others)
    }
}

impl<T: Ranked, const K: usize> TopK<T, K> {
    /// Keeps `item` if it is among the `K` greatest.
    #[inline]
    pub fn insert(&mut self, mut item: T) {
        let Some(greatest) = &mut self.greatest else {
            self.greatest = Some(item);
            return;
        };
        let is_full = self.others.len() + 1 == K;
        if is_full && compare(&item, self.others.last().unwrap_or(greatest)).is_le() {
            return;
        }
        if compare(&item, greatest).is_gt() {
            std::mem::swap(&mut item, greatest);
        }
        let position = self
            .others
            .partition_point(|kept| compare(kept, &item).is_gt());
        self.others.insert(position, item);
        self.others.truncate(K - 1);
    }
}

impl<T: Ranked, const K: usize> Merge for TopK<T, K> {
    #[inline]
    fn merge(&mut self, other: Self) {
        if !other.others.is_empty() {
            *self = std::mem::take(self).into_iter().chain(other).collect();
        } else if let Some(item) = other.greatest {
            self.insert(item);
        }
    }
}

impl<T, const K: usize> Default for TopK<T, K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, const K: usize> From<T> for TopK<T, K> {
    #[inline]
    fn from(item: T) -> Self {
        let mut top = Self::new();
        top.greatest = Some(item);
        top
    }
}

impl<T: Ranked, const K: usize> FromIterator<T> for TopK<T, K> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        // The stable sort merges runs that are in order already, as two `TopK`s are.
        let keep_greatest = |kept: &mut Vec<T>| {
            kept.sort_by(|left, right| compare(right, left));
            kept.truncate(K);
        };
        let mut top = Self::new();
        for item in items {
            if top.others.len() / 2 == K {
                keep_greatest(&mut top.others);
            }
            top.others.push(item);
        }
        keep_greatest(&mut top.others);
        top.greatest = (!top.others.is_empty()).then(|| top.others.remove(0));
        top.others.shrink_to_fit();
        top
    }
}

impl<T, const K: usize> IntoIterator for TopK<T, K> {
    type Item = T;
    type IntoIter = Chain<option::IntoIter<T>, vec::IntoIter<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.greatest.into_iter().chain(self.others)
    }
}

impl<T: Serialize, const K: usize> Serialize for TopK<T, K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, T: Deserialize<'de> + Ranked, const K: usize> Deserialize<'de> for TopK<T, K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}
