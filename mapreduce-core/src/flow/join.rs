//! Joins.
//!
//! Both flows go through one shuffle, the second flow first. A key's values keep their order, so
//! those of the second flow arrive first and are [held](Held), and those of the first stream past
//! them. A broadcast join shuffles neither: the second flow becomes a [`JoinTable`].

use std::sync::Arc;

use serde::Serialize;

use super::Flow;
use crate::error::JobResult;
use crate::key::Key;
use crate::operator::apply::PairFn;
use crate::operator::batch::PairBatch;
use crate::operator::emit::Emit;
use crate::operator::held::Held;
use crate::operator::join::{JoinProbe, JoinTable};
use crate::operator::reduce::decode_key;
use crate::operator::traits::Outcome;
use crate::operator::value_encoding::decode_each;
use crate::operator::values::Values;
use crate::plan::grouping::{Grouping, PerWorkerCell};
use crate::value::Value;
use crate::value::codec::Codec;

/// A value of the first flow or of the second. `Result` is the only two-variant generic type that serde supports.
type Either<A, B> = Result<A, B>;

/// The first flow's values for one key.
struct StreamedValues<'a, 'b, A, B> {
    first: Option<A>,
    rest: Option<&'a mut Values<'b, Either<A, B>>>,
}

impl<A: Value, B: Value> Iterator for StreamedValues<'_, '_, A, B> {
    type Item = A;

    #[inline(always)]
    fn next(&mut self) -> Option<A> {
        self.first
            .take()
            .or_else(|| match self.rest.as_mut()?.next()? {
                Ok(value) => Some(value),
                Err(_) => {
                    unreachable!("a shuffle keeps the second flow's values before the first's")
                }
            })
    }
}

/// Joins. In each, a key that [is null](Key::is_null) matches nothing, as in SQL.
impl<K: Key, A: Value> Flow<K, A> {
    /// What `join` emits for each two pairs, one from each flow, that have the same key.
    ///
    /// It is called in the order of the keys, then of this flow, then of `other`. Neither flow, nor
    /// any key's values, need fit in memory; it is fastest if `other` has the fewer for each key.
    ///
    /// ```
    /// use mapreduce_core::Input;
    /// use mapreduce_core::prelude::*;
    ///
    /// let orders: Flow<u32, u64> = Flow::rows("orders", |(user, cents): (u32, u64), out| out.emit(user, cents));
    /// let users: Flow<u32, String> = Flow::rows("users", |(user, name): (u32, String), out| out.emit(user, name));
    /// let spent: Flow<String, u64> = orders.join(users, |_, &cents, name, out| out.emit(name, cents));
    ///
    /// let pairs = (spent.into_job())
    ///     .named_input("orders", Input::from_bytes("orders.csv", "user,cents\n1,250\n2,90\n".into()))
    ///     .named_input("users", Input::from_bytes("users.csv", "user,name\n1,first\n".into()))
    ///     .collect()?;
    /// assert_eq!(pairs, [("first".into(), 250)]);
    /// # Ok::<(), mapreduce_core::Error>(())
    /// ```
    pub fn join<B: Value, K2: Key, V2: Serialize + Send + 'static, R: Outcome>(
        self,
        other: Flow<K, B>,
        join: impl Fn(&K, &A, &B, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        self.full_outer_join(other, "join", move |key, a, b, out| match (a, b) {
            (Some(a), Some(b)) => join(key, a, b, out).into_result(),
            _ => Ok(()),
        })
    }

    /// As [`join`](Self::join), and once more for each pair of this flow that matches none.
    pub fn left_join<B: Value, K2: Key, V2: Serialize + Send + 'static, R: Outcome>(
        self,
        other: Flow<K, B>,
        join: impl Fn(&K, &A, Option<&B>, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        self.full_outer_join(other, "left_join", move |key, a, b, out| {
            a.map_or(Ok(()), |a| join(key, a, b, out).into_result())
        })
    }

    /// As [`join`](Self::join), and once more for each pair of `other` that matches none.
    pub fn right_join<B: Value, K2: Key, V2: Serialize + Send + 'static, R: Outcome>(
        self,
        other: Flow<K, B>,
        join: impl Fn(&K, Option<&A>, &B, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        self.full_outer_join(other, "right_join", move |key, a, b, out| {
            b.map_or(Ok(()), |b| join(key, a, b, out).into_result())
        })
    }

    /// As [`join`](Self::join), and once more for each pair of either flow that matches none.
    pub fn outer_join<B: Value, K2: Key, V2: Serialize + Send + 'static, R: Outcome>(
        self,
        other: Flow<K, B>,
        join: impl Fn(&K, Option<&A>, Option<&B>, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        self.full_outer_join(other, "outer_join", move |key, a, b, out| {
            join(key, a, b, out).into_result()
        })
    }

    /// The pairs of this flow whose key is in `other`, each once, in the order of the keys.
    pub fn semi_join<B: Serialize + Send + 'static>(self, other: Flow<K, B>) -> Self {
        self.filter_by_match(other, "semi_join", true)
    }

    /// The pairs of this flow whose key is null or is not in `other`, in the order of the keys.
    pub fn anti_join<B: Serialize + Send + 'static>(self, other: Flow<K, B>) -> Self {
        self.filter_by_match(other, "anti_join", false)
    }

    /// What `reduce` emits for each key of either flow, given this flow's values and those of `other`.
    ///
    /// For a null key it is called for each flow that has it, with nothing from the other.
    pub fn co_group<B: Value, K2: Key, V2: Serialize + Send + 'static, R: Outcome>(
        self,
        other: Flow<K, B>,
        reduce: impl Fn(&K, &mut dyn Iterator<Item = A>, &Held<B>, &mut Emit<K2, V2>) -> R
        + Send
        + Sync
        + 'static,
    ) -> Flow<K2, V2> {
        self.cogroup_inner(other, "co_group", move |key, mut streamed, held, out| {
            reduce(key, &mut streamed, held, out).into_result()
        })
    }

    /// As [`join`](Self::join), where `other` fits in memory, in addition to the job's `--memory`.
    ///
    /// Nothing is shuffled, so it is much faster, and it is called in the order of this flow.
    pub fn broadcast_join<B: Value + Sync, K2: Key, V2: Serialize + Send + 'static, R: Outcome>(
        self,
        other: Flow<K, B>,
        join: impl Fn(&K, &A, &B, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        self.broadcast_join_inner(other, "broadcast_join", move |key, a, b, out| {
            b.map_or(Ok(()), |b| join(key, a, b, out).into_result())
        })
    }

    /// As [`broadcast_join`](Self::broadcast_join), and once more for each pair of this flow that
    /// matches none.
    pub fn broadcast_left_join<
        B: Value + Sync,
        K2: Key,
        V2: Serialize + Send + 'static,
        R: Outcome,
    >(
        self,
        other: Flow<K, B>,
        join: impl Fn(&K, &A, Option<&B>, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        self.broadcast_join_inner(other, "broadcast_left_join", move |key, a, b, out| {
            join(key, a, b, out).into_result()
        })
    }

    /// Keeps the pairs that have a match in `other` if `keeps_matches`, and otherwise the rest.
    fn filter_by_match<B: Serialize + Send + 'static>(
        self,
        other: Flow<K, B>,
        name: &'static str,
        keeps_matches: bool,
    ) -> Self {
        let keys = other.map_pipelines(|pairs| pairs.map_values(None, drop));
        self.cogroup_inner(keys, name, move |key, streamed, held, out| {
            if held.is_empty() != keeps_matches {
                streamed.for_each(|value| out.emit(key, value));
            }
            Ok(())
        })
    }

    /// The full outer join, of which the other joins ignore some rows.
    fn full_outer_join<B: Value, K2: Key, V2: Serialize + 'static>(
        self,
        other: Flow<K, B>,
        name: &'static str,
        join: impl Fn(&K, Option<&A>, Option<&B>, &mut Emit<K2, V2>) -> JobResult
        + Send
        + Sync
        + 'static,
    ) -> Flow<K2, V2> {
        self.cogroup_inner(other, name, move |key, mut streamed, held, out| {
            if streamed.first.is_none() {
                return held.iter().try_for_each(|b| join(key, None, Some(&b), out));
            }
            if held.is_empty() {
                return streamed.try_for_each(|a| join(key, Some(&a), None, out));
            }
            // One key may take hours, so its loop checks for cancellation, which the caller reports.
            while out.check_failure().is_ok()
                && let Some(a) = streamed.next()
            {
                held.iter()
                    .try_for_each(|b| join(key, Some(&a), Some(&b), out))?;
            }
            Ok(())
        })
    }

    /// Shuffles both flows, and calls `reduce` with the values that each has for a key.
    fn cogroup_inner<B: Value, K2: Key, V2: Serialize + 'static>(
        self,
        other: Flow<K, B>,
        name: &'static str,
        reduce: impl Fn(&K, StreamedValues<'_, '_, A, B>, &Held<B>, &mut Emit<K2, V2>) -> JobResult
        + Send
        + Sync
        + 'static,
    ) -> Flow<K2, V2> {
        Flow(self.0.and(other.0).then(move |planner, (first, second)| {
            // If `A` cannot be encoded, the error must name `A` and not `Either<A, B>`.
            Codec::for_type::<A>()?;
            let codec = Codec::for_type::<B>()?;
            let depth = first.loop_depth(planner).max(second.loop_depth(planner));
            let first = first.hoist_loop_invariants(planner, depth)?;
            let second = second.hoist_loop_invariants(planner, depth)?;
            let first = first.map_values(None, Either::<A, B>::Ok);
            let pairs = second.map_values(None, Either::<A, B>::Err).chain(first);

            let reduce = Arc::new(reduce);
            let mut last_key = PerWorkerCell::default();
            let mut held = PerWorkerCell::default();
            let grouping = Grouping::in_input_order();
            grouping.reduce_encoded(planner, pairs, name, move |key, mut values, out| {
                let key: &K = decode_key(last_key.get_mut(), key)?;
                let held = held.get_mut().get_or_insert_with(|| Held::new(codec));
                let first = loop {
                    match values.next() {
                        Some(Err(b)) => held.push(b, &out.worker)?,
                        next => break next.and_then(Result::ok),
                    }
                };
                let is_null_in_both = key.is_null() && first.is_some() && !held.is_empty();
                let rest = first.is_some().then_some(&mut values);
                let mut streamed = StreamedValues { first, rest };
                if is_null_in_both {
                    reduce(key, streamed, &Held::new(codec), out)?;
                    streamed = StreamedValues {
                        first: None,
                        rest: None,
                    };
                }
                reduce(key, streamed, held, out)?;
                Ok(held.clear()?)
            })
        }))
    }

    fn broadcast_join_inner<B: Value + Sync, K2: Key, V2: Serialize + 'static>(
        self,
        other: Flow<K, B>,
        name: &'static str,
        join: impl Fn(&K, &A, Option<&B>, &mut Emit<K2, V2>) -> JobResult + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        let join = Arc::new(join);
        let table = other.load_side(JoinTable::<B>::load::<K>);
        self.apply_with_side(&table, name, move |table| BroadcastJoin {
            probe: table.create_probe(),
            table,
            keys: Vec::new(),
            last_key: None,
            join: join.clone(),
        })
    }
}

/// One worker's part of a broadcast join.
struct BroadcastJoin<K, B, F> {
    table: Arc<JoinTable<B>>,
    probe: JoinProbe,
    /// The batch's decoded keys, if `K` owns no heap memory: one loop decodes those faster.
    keys: Vec<Option<K>>,
    last_key: Option<K>,
    join: Arc<F>,
}

impl<K: Key, A, B, K2, V2, F> PairFn<A, K2, V2> for BroadcastJoin<K, B, F>
where
    F: Fn(&K, &A, Option<&B>, &mut Emit<K2, V2>) -> JobResult,
{
    fn prepare(&mut self, batch: &PairBatch<A>) {
        self.table.look_up_keys(&mut self.probe, &batch.keys);
        if !std::mem::needs_drop::<K>() {
            decode_each(&batch.keys, &mut self.keys, crate::key::decode_first);
        }
    }

    #[inline(always)]
    fn call(&mut self, index: usize, key: &[u8], a: A, out: &mut Emit<K2, V2>) -> JobResult {
        let key = match self.keys.get(index) {
            Some(Some(key)) => key,
            _ => decode_key(&mut self.last_key, key)?,
        };
        // A single call site, so that the compiler inlines `join`.
        let mut matches = self.table.get_matches(&self.probe, index);
        let mut b = matches.next();
        loop {
            (self.join)(key, &a, b, out)?;
            b = matches.next();
            if b.is_none() {
                return Ok(());
            }
        }
    }
}
