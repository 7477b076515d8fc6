//! A set of items, as a value that can be merged.

use std::cmp::Ordering;
use std::collections::{BTreeSet, btree_set};
use std::iter::Chain;
use std::{mem, option};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::merge::Merge;

/// Each item seen, once, for [`merge`](super::merge). It is written as a list, ascending.
///
/// A key's items are all in memory together. Where they may not fit, make the item part of the key.
///
/// ```
/// use mapreduce_core::combine::Distinct;
///
/// let visitors = Distinct::from_iter(["bo", "al", "bo"]);
/// assert_eq!(visitors.len(), 2);
/// assert!(visitors.iter().eq(&["al", "bo"]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distinct<T> {
    /// Stored inline, so that emitting one item allocates nothing. `None` only if there are no items.
    least: Option<T>,
    others: BTreeSet<T>,
}

impl<T> Distinct<T> {
    /// Creates an empty set.
    #[inline]
    pub const fn new() -> Self {
        Self {
            least: None,
            others: BTreeSet::new(),
        }
    }

    /// The number of distinct items.
    pub fn len(&self) -> usize {
        self.others.len() + usize::from(!self.is_empty())
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.least.is_none()
    }

    /// The items, ascending.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.least.iter().chain(&self.others)
    }
}

impl<T: Ord> Distinct<T> {
    /// Adds `item`, unless an equal one is present.
    #[inline]
    pub fn insert(&mut self, item: T) {
        let Some(least) = &mut self.least else {
            self.least = Some(item);
            return;
        };
        self.others.insert(match item.cmp(least) {
            Ordering::Less => mem::replace(least, item),
            Ordering::Equal => return,
            Ordering::Greater => item,
        });
    }

    /// Whether `item` has been seen.
    pub fn contains(&self, item: &T) -> bool {
        self.least.as_ref() == Some(item) || self.others.contains(item)
    }
}

impl<T: Ord> Merge for Distinct<T> {
    #[inline]
    fn merge(&mut self, mut other: Self) {
        if other.len() > self.len() {
            mem::swap(self, &mut other);
        }
        other.into_iter().for_each(|item| self.insert(item));
    }
}

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for Distinct<T> {
    #[inline]
    fn from(item: T) -> Self {
        Self {
            least: Some(item),
            others: BTreeSet::new(),
        }
    }
}

impl<T: Ord> FromIterator<T> for Distinct<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut others = BTreeSet::from_iter(items);
        let least = others.pop_first();
        Self { least, others }
    }
}

impl<T> IntoIterator for Distinct<T> {
    type Item = T;
    type IntoIter = Chain<option::IntoIter<T>, btree_set::IntoIter<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.least.into_iter().chain(self.others)
    }
}

impl<T: Serialize> Serialize for Distinct<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, T: Deserialize<'de> + Ord> Deserialize<'de> for Distinct<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}
