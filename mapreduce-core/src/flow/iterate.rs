//! Loops.

use super::share::{LazyStage, Shared};
use super::side::Side;
use super::{Flow, PlanBuilder};
use crate::key::Key;
use crate::plan::SideValueId;
use crate::plan::pipeline::TypedPipelines;
use crate::value::Value;

impl<K: Key, V: Value> Flow<K, V> {
    /// Replaces the pairs, `rounds` times, with the result of `round`.
    ///
    /// `round` is called once, to describe a round. Whatever in it does not depend on the pairs is
    /// computed once, and each round's data is released by the end of the next.
    ///
    /// ```
    /// use mapreduce_core::prelude::*;
    ///
    /// let ones = Flow::<String, u64>::lines("text", |line, out| out.emit(line, 1));
    /// let powers = ones.iterate(10, |last| last.flow().merge(last.flow()).group().combine(combine::sum));
    /// assert_eq!(powers.into_job().run_on(["a"])?, [("a".into(), 1024)]);
    /// # Ok::<(), mapreduce_core::Error>(())
    /// ```
    pub fn iterate(self, rounds: usize, round: impl FnOnce(Shared<K, V>) -> Self) -> Self {
        let state = LazyStage::unbound();
        let next = round(Shared::new(state.clone()));
        self.add_loop(state, rounds, next.0.then(|_, next| Ok((next, None))))
    }

    /// As [`iterate`](Self::iterate), until a round's side is true. The job fails if that has not
    /// happened after `max_rounds`.
    ///
    /// ```
    /// use mapreduce_core::prelude::*;
    ///
    /// let sizes = Flow::<String, usize>::lines("text", |line, out| out.emit(line, line.len()));
    /// let halved = sizes.iterate_until(64, |last| {
    ///     let next = last.flow().map_values(|size| size / 2).share();
    ///     let largest = next.flow().top(1);
    ///     (next.flow(), largest.side(|largest| largest.iter().all(|(_, size)| *size < 2)))
    /// });
    /// assert_eq!(halved.into_job().run_on(["eighteen"])?, [("eighteen".into(), 1)]);
    /// # Ok::<(), mapreduce_core::Error>(())
    /// ```
    pub fn iterate_until(
        self,
        max_rounds: usize,
        round: impl FnOnce(Shared<K, V>) -> (Self, Side<bool>),
    ) -> Self {
        let state = LazyStage::unbound();
        let (next, is_done) = round(Shared::new(state.clone()));
        let index = is_done.index;
        let is_done = is_done
            .stage
            .builder()
            .then(move |_, stage| Ok(Some((stage, index))));
        self.add_loop(state, max_rounds, next.0.and(is_done))
    }

    fn add_loop(
        self,
        state: LazyStage,
        rounds: usize,
        round: PlanBuilder<(TypedPipelines<K, V>, Option<SideValueId>)>,
    ) -> Self {
        let builder = self.0.with_param_types(&round.param_types);
        Self(builder.then(move |planner, initial_pairs| {
            let stage = initial_pairs.store(planner)?;
            state.bind(planner, stage);
            planner.add_loop(stage, rounds, |planner, depth| {
                let (next_pairs, condition) = (round.build)(planner)?;
                let next_pairs = next_pairs.hoist_loop_invariants(planner, depth)?;
                Ok((next_pairs.store(planner)?, condition))
            })?;
            TypedPipelines::from_store(stage)
        }))
    }
}
