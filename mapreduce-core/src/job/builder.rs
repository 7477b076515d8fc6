//! Building a job from its functions.

use serde::Serialize;

use super::{BuildStages, Job, JobConfig};
use crate::key::Key;
use crate::operator::combiner::Combiner;
use crate::operator::traits::{Mapper, Reducer};
use crate::plan::grouping::Grouping;
use crate::value::Value;

impl<K: Key, V: Serialize + Send + 'static> Job<K, V> {
    /// Starts a job from a hand-written mapper.
    ///
    /// ```
    /// use mapreduce_core::prelude::*;
    /// use mapreduce_core::{Mapper, Record};
    ///
    /// #[derive(Clone)]
    /// struct Words;
    ///
    /// impl Mapper for Words {
    ///     type Key = String;
    ///     type Value = u64;
    ///
    ///     fn map(&mut self, record: Record<'_>, out: &mut Emit<String, u64>) -> JobResult {
    ///         record.line()?.split(' ').for_each(|word| out.emit(word, 1));
    ///         Ok(())
    ///     }
    /// }
    ///
    /// let counts = Job::map(Words).combine(combine::sum).shuffle().run_on(["a b", "b"])?;
    /// assert_eq!(counts, [("a".into(), 1), ("b".into(), 2)]);
    /// # Ok::<(), mapreduce_core::Error>(())
    /// ```
    pub fn map(mapper: impl Mapper<Key = K, Value = V>) -> Mapped<K, V> {
        Mapped(Box::new(|_, input| Ok(input.map(mapper))))
    }
}

/// A job that has only its mapper so far.
#[must_use = "finish the job with `reduce`, `shuffle` or `map_only`"]
pub struct Mapped<K, V>(BuildStages<K, V>);

impl<K, V> Mapped<K, V> {
    /// Finishes the job with no shuffle: its results are the mapper's pairs, in input order.
    pub fn map_only(self) -> Job<K, V> {
        Job::new(self.0, JobConfig::default())
    }
}

impl<K: Key, V: Value> Mapped<K, V> {
    /// Folds each key's values into one.
    pub fn combine<Form: 'static>(self, combiner: impl Combiner<V, Form>) -> Grouped<K, V> {
        self.group(Grouping::combined(combiner))
    }

    /// Sorts each key's values in ascending order (a secondary sort).
    pub fn sort_values(self) -> Grouped<K, V>
    where
        V: Key,
    {
        self.group(Grouping::sorted())
    }

    /// See [`Grouped::partition`].
    pub fn partition(
        self,
        partitioner: impl Fn(&K, usize) -> usize + Send + Sync + 'static,
    ) -> Grouped<K, V> {
        self.group(Grouping::in_input_order())
            .partition(partitioner)
    }

    /// Finishes the job with a reducer, which gets each key's values in input order.
    pub fn reduce<R: Reducer<Key = K, Value = V>>(self, reducer: R) -> Job<R::OutKey, R::OutValue> {
        self.group(Grouping::in_input_order()).reduce(reducer)
    }

    /// Finishes the job with no reducer: its results are the mapper's pairs, sorted by key.
    pub fn shuffle(self) -> Job<K, V> {
        self.group(Grouping::in_input_order()).shuffle()
    }

    fn group(self, grouping: Grouping<K, V>) -> Grouped<K, V> {
        Grouped {
            mapped: self,
            grouping,
        }
    }
}

/// A job that has its mapper and its grouping, but no reducer yet.
#[must_use = "finish the job with `reduce` or `shuffle`"]
pub struct Grouped<K, V> {
    mapped: Mapped<K, V>,
    grouping: Grouping<K, V>,
}

impl<K: Key, V: Value> Grouped<K, V> {
    /// Chooses each key's part file, instead of the hash. `partitioner` gets the key and the number of
    /// parts, and returns a number below that.
    pub fn partition(
        mut self,
        partitioner: impl Fn(&K, usize) -> usize + Send + Sync + 'static,
    ) -> Self {
        self.grouping.set_partitioner(partitioner);
        self
    }

    /// Finishes the job with a reducer.
    pub fn reduce<R: Reducer<Key = K, Value = V>>(self, reducer: R) -> Job<R::OutKey, R::OutValue> {
        (self.mapped.map_only())
            .extend(|planner, pairs| self.grouping.reduce(planner, pairs, reducer))
    }

    /// Finishes the job with no reducer: each value is written with its key.
    pub fn shuffle(self) -> Job<K, V> {
        (self.mapped.map_only()).extend(|planner, pairs| self.grouping.shuffle(planner, pairs))
    }
}
