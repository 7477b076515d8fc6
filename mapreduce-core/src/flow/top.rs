//! The pairs with the greatest values.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Flow;
use super::group::Groups;
use crate::key::{self, Key, Place};
use crate::operator::emit::Emit;
use crate::plan::grouping::Grouping;
use crate::util::buffer::ByteBuf;
use crate::value::Value;

/// The most memory that one [`TopRanks`] uses.
const MAX_TOP_RANKS_BYTES: usize = 1 << 20;

impl<K: Key, V: Key> Flow<K, V> {
    /// The `count` pairs with the greatest values, greatest first. Of equal values, the one with the
    /// lesser key comes first.
    pub fn top(self, count: usize) -> Self {
        let ranked = self.map_pipelines(move |pairs| {
            pairs.apply(Some("rank"), move |_| {
                let mut top_ranks = TopRanks::default();
                // The reversed value and then the key, so that the least rank is the first result.
                let mut rank = ByteBuf::default();
                move |key: &[u8], value: V, out: &mut Emit<(), Vec<u8>>| {
                    rank.clear();
                    Reverse(value).encode(&mut rank, Place::Inner);
                    rank.extend(key);
                    if top_ranks.try_insert(rank.as_slice(), count) {
                        out.emit((), rank.as_slice().to_vec());
                    }
                    Ok(())
                }
            })
        });
        ranked.reduce_encoded(Grouping::sorted(), "top", move |_, ranks, out| {
            for rank in ranks.take(count) {
                let (Reverse(value), key): (Reverse<V>, K) = key::decode(&rank)?;
                out.emit(key, value);
            }
            Ok(())
        })
    }
}

impl<K: Key, V: Key + Value> Groups<K, V> {
    /// The `count` greatest values of each key, greatest first.
    pub fn top(self, count: usize) -> Flow<K, V> {
        let reversed = self
            .0
            .map_pipelines(|pairs| pairs.map_values(None, Reverse));
        reversed.reduce_encoded(Grouping::sorted(), "top", move |key, values, out| {
            values
                .take(count)
                .for_each(|Reverse(value)| out.emit_encoded(key, value));
            Ok(())
        })
    }
}

/// The least ranks that one worker has seen. Greater ones are dropped before the shuffle.
#[derive(Default)]
struct TopRanks {
    ranks: BinaryHeap<Vec<u8>>,
    bytes: usize,
}

impl TopRanks {
    /// Returns false if `rank` is known not to be among the `count` least.
    fn try_insert(&mut self, rank: &[u8], count: usize) -> bool {
        let is_full = self.ranks.len() == count;
        if is_full && self.ranks.peek().is_none_or(|greatest| **greatest <= *rank) {
            return false;
        }
        let size_in_bytes = |rank: &[u8]| rank.len() + 2 * size_of::<Vec<u8>>();
        if self.bytes + size_in_bytes(rank) <= MAX_TOP_RANKS_BYTES {
            self.bytes += size_in_bytes(rank);
            self.ranks.push(rank.to_vec());
            if is_full {
                self.bytes -= self
                    .ranks
                    .pop()
                    .map_or(0, |greatest| size_in_bytes(&greatest));
            }
        }
        true
    }
}
