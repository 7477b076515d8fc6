//! Assigning keys to parts (output partitions). The result depends only on the keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::splitters::truncate_key;
use crate::error::Result;

pub(crate) const MAX_PARTS: usize = 1 << 16;

/// Takes an encoded key and the part count, and returns the key's part.
pub(crate) type Partitioner = Arc<dyn Fn(&[u8], usize) -> Result<usize> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Partitioning {
    Single,
    /// By the user's function, or else by a hash.
    ByKey {
        part_count: usize,
        partitioner: Option<Partitioner>,
    },
    /// Consecutive ranges with about equally many distinct keys, from a [`KeySample`].
    Ranges {
        part_count: usize,
    },
}

impl Partitioning {
    pub(crate) fn new(
        part_count: usize,
        total_order: bool,
        partitioner: Option<Partitioner>,
    ) -> Self {
        match part_count {
            1 => Self::Single,
            _ if total_order => Self::Ranges { part_count },
            _ => Self::ByKey {
                part_count,
                partitioner,
            },
        }
    }

    /// Returns 0 for `Ranges`, whose boundaries are chosen later, from the complete [`KeySample`].
    #[inline]
    pub(crate) fn compute_part_index(&self, key: &[u8]) -> Result<usize> {
        match self {
            Self::ByKey {
                part_count,
                partitioner: Some(partitioner),
            } => partitioner(key, *part_count),
            Self::ByKey { part_count, .. } => {
                Ok(((u128::from(stable_hash(key)) * *part_count as u128) >> 64) as usize)
            }
            Self::Single | Self::Ranges { .. } => Ok(0),
        }
    }
}

/// The same on every machine and in every release, as results stored in parts rely on it.
#[inline]
fn stable_hash(key: &[u8]) -> u64 {
    rapidhash::v3::rapidhash_v3(key)
}

/// The distinct keys with the smallest hashes: a uniform sample that is the same however the keys
/// are ordered, repeated, or shared among workers.
pub(crate) struct KeySample {
    max_key_count: usize,
    keys: BTreeMap<u64, Box<[u8]>>,
    max_hash: u64,
}

impl KeySample {
    pub(crate) fn for_parts(part_count: usize) -> Self {
        Self {
            max_key_count: (32 * part_count).clamp(1024, 8192).max(2 * part_count),
            keys: BTreeMap::new(),
            max_hash: u64::MAX,
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, key: &[u8]) {
        let key = truncate_key(key);
        let hash = stable_hash(key);
        if hash <= self.max_hash {
            let stored_key = self.keys.entry(hash).or_insert_with(|| key.into());
            if key < &**stored_key {
                *stored_key = key.into();
            }
            if self.keys.len() > self.max_key_count {
                self.max_hash = self.keys.pop_last().map_or(u64::MAX, |(hash, _)| hash - 1);
            }
        }
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.keys.values().map(|key| &**key)
    }

    /// The first key of parts 1, 2, and so on. A key's part index is the count of these `<=` it.
    pub(crate) fn choose_part_start_keys(&self, part_count: usize) -> Vec<Box<[u8]>> {
        let mut keys: Vec<_> = self.keys().collect();
        keys.sort_unstable();
        (1..part_count)
            .filter_map(|part| keys.get(part * keys.len() / part_count))
            .map(|&key| key.into())
            .collect()
    }
}
