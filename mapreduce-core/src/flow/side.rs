//! Side data: results that are small enough to share with every worker, in memory.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;

use super::Flow;
use super::share::LazyStage;
use crate::error::{Error, ErrorKind, Result};
use crate::key::{self, Key};
use crate::operator::apply::PairFn;
use crate::operator::combiner::Combiner;
use crate::operator::emit::Emit;
use crate::operator::reduce::decode_key;
use crate::operator::side::{MaterializedPairs, SideData};
use crate::operator::traits::Outcome;
use crate::util::panic::catch_panic;
use crate::value::{self, Value};

/// A value that one flow computes, and the functions of others borrow: a total, a lookup table.
///
/// It is computed once, after its flow has ended, and held in memory in addition to `--memory`.
///
/// ```
/// use mapreduce_core::prelude::*;
///
/// let words = Flow::<String, u64>::lines("text", |word, out| out.emit(word, 1)).share();
/// let all = words.flow().size();
/// let shares = words.flow().group().count().map_values_with(&all, |count, all| 100 * count / all);
/// assert_eq!(shares.into_job().run_on(["a", "b", "a", "a"])?, [("a".into(), 75), ("b".into(), 25)]);
/// # Ok::<(), mapreduce_core::Error>(())
/// ```
pub struct Side<T> {
    pub(super) stage: LazyStage,
    /// The index of the value in the stage's [`SideData`].
    pub(super) index: usize,
    /// The number of indices in use, shared by all sides of the stage.
    index_count: Arc<AtomicUsize>,
    value_type: PhantomData<fn() -> T>,
}

impl<T: Send + Sync + 'static> Side<T> {
    /// The result of `map` on this side's value. It too is computed once, and needs no further stage.
    pub fn map<U: Send + Sync + 'static>(
        &self,
        map: impl Fn(&T) -> U + Send + Sync + 'static,
    ) -> Side<U> {
        let source_index = self.index;
        let index = self.index_count.fetch_add(1, Ordering::Relaxed);
        let stage = self.stage.builder().then(move |planner, stage| {
            let load_source = planner.plan.sides[&stage].clone();
            let load = move |store: &dyn MaterializedPairs| {
                let mut data = load_source(store)?;
                let source = get_value::<T>(&data, source_index);
                let value = catch_side_panic("Side::map", || map(&source))?;
                data.insert(index, Arc::new(value));
                Ok(data)
            };
            planner.plan.sides.insert(stage, Arc::new(load));
            Ok(stage)
        });
        Side {
            stage: LazyStage::new(stage),
            index,
            index_count: self.index_count.clone(),
            value_type: PhantomData,
        }
    }
}

fn get_value<T: Send + Sync + 'static>(data: &SideData, index: usize) -> Arc<T> {
    let value = data[&index].clone().downcast();
    value.expect("the value of a `Side<T>` is a `T`")
}

fn catch_side_panic<T>(method: &str, function: impl FnOnce() -> T) -> Result<T> {
    catch_panic(function)
        .map_err(|panic| Error::new(ErrorKind::Function, format!("`{method}` {panic}")))
}

impl<K: Key, V: Value> Flow<K, V> {
    /// The result of `make` on all the pairs, which must fit in memory.
    pub fn side<T: Send + Sync + 'static>(
        self,
        make: impl Fn(Vec<(K, V)>) -> T + Send + Sync + 'static,
    ) -> Side<T> {
        self.load_side(move |store| {
            let mut pairs = Vec::new();
            store.scan(&mut |keys, values| {
                for (key, value) in keys.iter().zip(values.iter()) {
                    pairs.push((key::decode(key)?, value::codec::decode(value)?));
                }
                Ok(())
            })?;
            Ok(make(pairs))
        })
    }

    /// All the values folded into one, whatever their keys; the default if there are none.
    pub fn total<Form: 'static>(self, combiner: impl Combiner<V, Form>) -> Side<V>
    where
        V: Default + Sync,
    {
        let total = self.without_keys(|value| value).group().combine(combiner);
        total.side(|mut total| total.pop().unwrap_or_default().1)
    }

    pub(super) fn load_side<T: Send + Sync + 'static>(
        self,
        load: impl Fn(&dyn MaterializedPairs) -> Result<T> + Send + Sync + 'static,
    ) -> Side<T> {
        let load = move |store: &dyn MaterializedPairs| {
            let value = catch_side_panic("side", || load(store))??;
            Ok(SideData::from([(0, Arc::new(value) as _)]))
        };
        let stage = self.0.then(|planner, pairs| {
            let stage = pairs.store(planner)?;
            planner.plan.sides.insert(stage, Arc::new(load));
            Ok(stage)
        });
        Side {
            stage: LazyStage::new(stage),
            index: 0,
            index_count: Arc::new(AtomicUsize::new(1)),
            value_type: PhantomData,
        }
    }

    /// As [`map_values`](Self::map_values), with a side.
    pub fn map_values_with<T: Send + Sync + 'static, V2: Serialize + Send + 'static>(
        self,
        side: &Side<T>,
        map: impl Fn(V, &T) -> V2 + Send + Sync + 'static,
    ) -> Flow<K, V2> {
        let map = Arc::new(map);
        self.apply_with_side(side, "map_values", move |side| {
            let map = map.clone();
            move |key: &[u8], value, out: &mut Emit<K, V2>| {
                out.emit_encoded(key, map(value, &side));
                Ok(())
            }
        })
    }

    /// As [`flat_map`](Self::flat_map), with a side.
    pub fn flat_map_with<
        T: Send + Sync + 'static,
        K2: Key,
        V2: Serialize + Send + 'static,
        R: Outcome,
    >(
        self,
        side: &Side<T>,
        map: impl Fn(&K, V, &T, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        let map = Arc::new(map);
        self.apply_with_side(side, "flat_map", move |side| {
            let map = map.clone();
            let mut last_key = None;
            move |key: &[u8], value, out: &mut _| {
                map(decode_key(&mut last_key, key)?, value, &side, out).into_result()
            }
        })
    }

    /// Appends a function of each pair, which `create_function` instantiates for each worker.
    pub(super) fn apply_with_side<
        T: Send + Sync + 'static,
        K2: Key,
        V2: Serialize + 'static,
        F: PairFn<V, K2, V2> + 'static,
    >(
        self,
        side: &Side<T>,
        name: &'static str,
        create_function: impl Fn(Arc<T>) -> F + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        let index = side.index;
        let builder = self.0.and(side.stage.builder());
        Flow(builder.then(move |planner, (pairs, side)| {
            let pairs = pairs.hoist_loop_invariants(planner, planner.stage_depth(side)?)?;
            Ok(pairs.with_side(side).apply(Some(name), move |worker| {
                create_function(get_value(&worker.sides[&side], index))
            }))
        }))
    }
}

impl<K: Key, V: Serialize + Send + 'static> Flow<K, V> {
    /// The number of pairs.
    pub fn size(self) -> Side<u64> {
        let count = self.without_keys(drop).group().count();
        count.side(|count| count.first().map_or(0, |count| count.1))
    }

    fn without_keys<V2: Serialize + 'static>(
        self,
        map: impl Fn(V) -> V2 + Copy + Send + Sync + 'static,
    ) -> Flow<(), V2> {
        self.map_pipelines(move |pairs| {
            pairs.apply(None, move |_| {
                move |_: &[u8], value, out: &mut Emit<(), V2>| {
                    out.emit((), map(value));
                    Ok(())
                }
            })
        })
    }
}

impl<T> Clone for Side<T> {
    fn clone(&self) -> Self {
        Self {
            stage: self.stage.clone(),
            index: self.index,
            index_count: self.index_count.clone(),
            value_type: PhantomData,
        }
    }
}

impl_opaque_debug!(Side<T>);
