//! The hash table of a broadcast join, from encoded keys to their values.
//!
//! As in the combining table, cache misses dominate. So a short key is stored in its bucket, a
//! batch's buckets are prefetched, and a repeated value, such as a country's name, is decoded once
//! and stays in the cache. The table is sharded by hash, and each thread builds one shard.

mod shard;

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use self::shard::{ABSENT, KeyShard, is_long, to_u31};
use super::combine::probe::ProbeBatch;
use super::side::MaterializedPairs;
use crate::error::{Error, ErrorKind, Result};
use crate::key::{self, Key};
use crate::util::buffer::ByteStringArray;
use crate::util::panic::catch_panic;
use crate::util::parallel;
use crate::value::{self, Value};

/// A key's payload is an index into [`ValueShard::values`] or, with this bit, into its `lists`.
const LIST_BIT: u32 = 1 << 31;
/// Every shard's builder hashes all the keys, so more shards would gain little.
const MAX_SHARDS: usize = 8;
const MIN_PAIRS_PER_SHARD: usize = 1 << 14;
/// The entry count of [`ShardBuilder::value_cache`], and the longest encoded value that it stores.
const VALUE_CACHE_LEN: usize = 1 << 12;
const MAX_CACHED_VALUE_BYTES: usize = 256;

pub(crate) struct JoinTable<V> {
    /// Empty; it carries the seeds that the keys were hashed with.
    probes: ProbeBatch,
    key_shards: Vec<KeyShard>,
    value_shards: Vec<ValueShard<V>>,
}

struct ValueShard<V> {
    values: Vec<V>,
    /// For each key that has several values, their indices in `values`.
    lists: Vec<Vec<u32>>,
}

/// One worker's lookup of a batch of keys in a [`JoinTable`].
pub(crate) struct JoinProbe {
    probes: ProbeBatch,
    /// For each key, its shard index and its payload.
    results: Vec<(u32, u32)>,
    /// The keys that need more than a probe of their first bucket.
    unresolved_indices: Vec<usize>,
}

impl<V: Value + Sync> JoinTable<V> {
    /// Omits null keys, which match nothing.
    pub(crate) fn load<K: Key>(pairs: &dyn MaterializedPairs) -> Result<Self> {
        let probes = ProbeBatch::default();
        let pair_count = pairs.count()?;
        let max_shards = parallel::get_thread_count().min(MAX_SHARDS);
        let shard_count = (pair_count / MIN_PAIRS_PER_SHARD).clamp(1, max_shards);
        let shards = parallel::map(0..shard_count, |shard_index| {
            let mut builder = ShardBuilder {
                keys: KeyShard::new(pair_count / shard_count),
                values: Vec::new(),
                lists: Vec::new(),
                shard_index,
                shard_count,
                probes: probes.clone(),
                selected_indices: Vec::new(),
                value_cache: vec![None; VALUE_CACHE_LEN.min(pair_count.next_power_of_two())],
                hasher: RandomState::default(),
            };
            let scan = || pairs.scan(&mut |keys, values| builder.insert_batch::<K>(keys, values));
            catch_panic(scan).map_err(|panic| {
                Error::new(ErrorKind::Function, format_args!("reading a value {panic}"))
            })??;
            let ShardBuilder { values, lists, .. } = builder;
            Ok((builder.keys, ValueShard { values, lists }))
        });
        let (key_shards, value_shards) = shards.into_iter().collect::<Result<_>>()?;
        Ok(Self {
            probes,
            key_shards,
            value_shards,
        })
    }
}

impl<V> JoinTable<V> {
    pub(crate) fn create_probe(&self) -> JoinProbe {
        JoinProbe {
            probes: self.probes.clone(),
            results: Vec::new(),
            unresolved_indices: Vec::new(),
        }
    }

    pub(crate) fn look_up_keys(&self, probe: &mut JoinProbe, keys: &ByteStringArray) {
        probe.look_up_keys(&self.key_shards, keys);
    }

    /// The values of the key at `index` in the batch that `probe` last looked up, in input order.
    #[inline(always)]
    pub(crate) fn get_matches<'a>(
        &'a self,
        probe: &'a JoinProbe,
        index: usize,
    ) -> impl Iterator<Item = &'a V> {
        let (shard_index, payload) = &probe.results[index];
        let ValueShard { values, lists } = &self.value_shards[*shard_index as usize];
        let indices = match *payload {
            ..LIST_BIT => std::slice::from_ref(payload),
            ABSENT => &[],
            _ => &lists[(payload - LIST_BIT) as usize][..],
        };
        indices.iter().map(|&index| &values[index as usize])
    }
}

impl JoinProbe {
    /// Each pass is a tight loop, which keeps many cache misses in flight.
    fn look_up_keys(&mut self, shards: &[KeyShard], keys: &ByteStringArray) {
        let prefetch = |hash| shards[select_shard(hash, shards.len())].prefetch(hash);
        self.probes.load_keys(keys, prefetch);
        let probes = self.probes.probes.as_slice();
        self.results.resize(probes.len(), (0, ABSENT));
        self.unresolved_indices.resize(probes.len(), 0);
        let results = self.results.as_mut_slice();
        let unresolved = self.unresolved_indices.as_mut_slice();
        let mut unresolved_count = 0;
        for (index, (probe, (shard, payload))) in probes.iter().zip(&mut *results).enumerate() {
            *shard = select_shard(probe.hash, shards.len()) as u32;
            *payload = shards[*shard as usize].probe_first_bucket(probe);
            unresolved[unresolved_count] = index;
            unresolved_count += usize::from((*payload == ABSENT) | is_long(probe));
        }
        for &index in &unresolved[..unresolved_count] {
            let (shard, slot) = results[index];
            shards[shard as usize].prefetch_second_access(&probes[index], slot);
        }
        for &index in &unresolved[..unresolved_count] {
            let (shard, payload) = &mut results[index];
            *payload = shards[*shard as usize].get_payload(&probes[index], keys, index);
        }
    }
}

/// Uses the middle bits of `hash`; the high bits select the bucket.
#[inline(always)]
fn select_shard(hash: u64, shard_count: usize) -> usize {
    (usize::from((hash >> 24) as u8) * shard_count) >> 8
}

/// Builds a [`KeyShard`] and the two fields of its [`ValueShard`].
struct ShardBuilder<V> {
    keys: KeyShard,
    values: Vec<V>,
    lists: Vec<Vec<u32>>,
    shard_index: usize,
    shard_count: usize,
    probes: ProbeBatch,
    /// The indices, in the current batch, of the pairs that belong to this shard.
    selected_indices: Vec<usize>,
    /// A direct-mapped cache from encoded values to their indices in `values`.
    value_cache: Vec<Option<(Vec<u8>, u32)>>,
    hasher: RandomState,
}

impl<V: Value> ShardBuilder<V> {
    fn insert_batch<K: Key>(
        &mut self,
        keys: &ByteStringArray,
        values: &ByteStringArray,
    ) -> Result<()> {
        self.probes.load_keys(keys, drop);
        // This filter has no branch, which would be unpredictable.
        self.selected_indices.resize(keys.len(), 0);
        let mut count = 0;
        for (index, probe) in self.probes.probes.iter().enumerate() {
            self.selected_indices[count] = index;
            count += usize::from(select_shard(probe.hash, self.shard_count) == self.shard_index);
        }
        for &index in &self.selected_indices[..count] {
            self.keys.prefetch(self.probes.probes[index].hash);
        }
        for position in 0..count {
            let index = self.selected_indices[position];
            let key = keys.get(index);
            if !(K::NULLABLE && key::decode::<K>(key)?.is_null()) {
                let value_index = self.intern_value(values.get(index))?;
                let append = |payload| append_value(&mut self.lists, payload, value_index);
                self.keys.upsert(&self.probes.probes[index], key, append)?;
            }
        }
        Ok(())
    }

    /// Returns the index in `values` of the value that `bytes` encodes, adding it unless cached.
    #[inline(always)]
    fn intern_value(&mut self, bytes: &[u8]) -> Result<u32> {
        let cache_index = self.hasher.hash_one(bytes) as usize & (self.value_cache.len() - 1);
        let entry = &mut self.value_cache[cache_index];
        if let Some((cached_bytes, index)) = entry
            && cached_bytes == bytes
        {
            return Ok(*index);
        }
        let index = to_u31(self.values.len())?;
        self.values.push(value::codec::decode(bytes)?);
        if bytes.len() <= MAX_CACHED_VALUE_BYTES {
            let (cached_bytes, cached_index) = entry.get_or_insert_default();
            bytes.clone_into(cached_bytes);
            *cached_index = index;
        }
        Ok(index)
    }
}

/// Adds `value_index` to the values of a key that has `payload`, and returns its new payload.
#[inline(always)]
fn append_value(lists: &mut Vec<Vec<u32>>, payload: u32, value_index: u32) -> Result<u32> {
    match payload {
        ABSENT => Ok(value_index),
        ..LIST_BIT => {
            lists.push(vec![payload, value_index]);
            Ok(LIST_BIT + to_u31(lists.len() - 1)?)
        }
        _ => {
            lists[(payload - LIST_BIT) as usize].push(value_index);
            Ok(payload)
        }
    }
}
