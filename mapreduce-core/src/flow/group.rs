//! Grouping pairs by key.

use std::sync::Arc;

use serde::Serialize;

use super::Flow;
use crate::combine;
use crate::key::{Key, Place};
use crate::operator::combiner::Combiner;
use crate::operator::emit::Emit;
use crate::operator::reduce::decode_key;
use crate::operator::traits::Outcome;
use crate::operator::values::Values;
use crate::plan::grouping::{Grouping, PerWorkerCell};
use crate::plan::pipeline::EncodedReducer;
use crate::util::buffer::ByteBuf;
use crate::value::Value;

/// A flow's pairs, grouped by key. The results of the groups come in the order of the keys.
#[must_use = "aggregate the groups with `combine`, `reduce`, `count` or `top`"]
pub struct Groups<K, V>(pub(super) Flow<K, V>);

impl<K: Key, V: Serialize + Send + 'static> Flow<K, V> {
    /// Groups the pairs by key.
    pub fn group(self) -> Groups<K, V> {
        Groups(self)
    }
}

impl<K: Key, V: Value> Flow<K, V> {
    /// Sorts the pairs by key. Those of one key keep their order.
    pub fn sort(self) -> Self {
        self.shuffle(Grouping::in_input_order())
    }

    /// Keeps one of each pair, sorted by key and then by value.
    pub fn distinct(self) -> Self
    where
        V: Key,
    {
        // With zero-sized values, a combiner drops most duplicates before the shuffle.
        let grouping = match size_of::<V>() {
            0 => Grouping::combined(|_: &mut V, _: V| ()),
            _ => Grouping::sorted(),
        };
        let mut scratch = PerWorkerCell::<[ByteBuf; 2]>::default();
        self.reduce_encoded(grouping, "distinct", move |key, values, out| {
            let [previous, current] = scratch.get_mut().get_or_insert_default();
            for (index, value) in values.enumerate() {
                current.clear();
                value.encode(current, Place::Last);
                if index == 0 || current.as_slice() != previous.as_slice() {
                    out.emit_encoded(key, value);
                    std::mem::swap(current, previous);
                }
            }
            Ok(())
        })
    }

    fn shuffle(self, grouping: Grouping<K, V>) -> Self {
        let builder = self.0;
        Self(builder.then(|planner, pairs| grouping.shuffle(planner, pairs)))
    }

    pub(super) fn reduce_encoded<K2: Key, V2: Serialize + 'static>(
        self,
        grouping: Grouping<K, V>,
        name: &'static str,
        reduce: impl EncodedReducer<V, K2, V2>,
    ) -> Flow<K2, V2> {
        let append =
            move |planner: &mut _, pairs| grouping.reduce_encoded(planner, pairs, name, reduce);
        Flow(self.0.then(append))
    }
}

impl<K: Key, V: Serialize + Send + 'static> Groups<K, V> {
    /// The number of each key's values.
    pub fn count(self) -> Flow<K, u64> {
        let ones = self.0.map_pipelines(|pairs| pairs.map_values(None, |_| 1));
        ones.group().combine(combine::sum)
    }
}

impl<K: Key, V: Value> Groups<K, V> {
    /// Folds each key's values into one, with an associative and commutative `combiner`. Most of
    /// that happens before the shuffle, so prefer it to [`reduce`](Self::reduce) where possible.
    pub fn combine<Form: 'static>(self, combiner: impl Combiner<V, Form>) -> Flow<K, V> {
        self.0.shuffle(Grouping::combined(combiner))
    }

    /// What `reduce` emits for each key, given its values in the flow's order.
    pub fn reduce<K2: Key, V2: Serialize + Send + 'static, R: Outcome>(
        self,
        reduce: impl Fn(&K, Values<'_, V>, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        self.reduce_by(Grouping::in_input_order(), reduce)
    }

    /// What `reduce` emits for each key, given its values in ascending order.
    pub fn reduce_sorted<K2: Key, V2: Serialize + Send + 'static, R: Outcome>(
        self,
        reduce: impl Fn(&K, Values<'_, V>, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2>
    where
        V: Key,
    {
        self.reduce_by(Grouping::sorted(), reduce)
    }

    fn reduce_by<K2: Key, V2: Serialize + 'static, R: Outcome>(
        self,
        grouping: Grouping<K, V>,
        reduce: impl Fn(&K, Values<'_, V>, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        let reduce = Arc::new(reduce);
        let mut last_key = PerWorkerCell::default();
        self.0
            .reduce_encoded(grouping, "reduce", move |key, values, out| {
                reduce(decode_key(last_key.get_mut(), key)?, values, out).into_result()
            })
    }
}

impl_opaque_debug!(Groups<K, V>);
