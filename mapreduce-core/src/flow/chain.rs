//! Chaining declared jobs.

use super::Flow;
use crate::job::Job;
use crate::key::Key;
use crate::value::Value;

/// What a job's mapper must take to follow results of `K` and `V`: the same two types.
#[diagnostic::on_unimplemented(
    message = "a job that takes `{Self}` cannot follow results of `({K}, {V})`",
    label = "this job's mapper must take a key of `{K}` and a value of `{V}`",
    note = "a mapper behind a path declares its types with the option `input: (K, V)`"
)]
pub trait Follows<K, V> {}

#[diagnostic::do_not_recommend]
impl<K, V> Follows<K, V> for (K, V) {}

impl<K: Key, V: Value, In> Job<K, V, In> {
    /// The job that feeds this one's results to the mapper of `next`.
    ///
    /// Nothing is written between the two: this job's reducer and the next one's mapper run as one.
    /// The chain has this job's name and settings, and the parameters of both. A setting on `next`
    /// is refused.
    ///
    /// ```
    /// use mapreduce_core::prelude::*;
    ///
    /// defmapreduce! {
    ///     counts,
    ///     mapper: |line: &str, out: &mut Emit<String, u64>| line.split(' ').for_each(|word| out.emit(word, 1)),
    ///     combiner: combine::sum,
    /// }
    /// defmapreduce! {
    ///     histogram,
    ///     mapper: |_word: &str, count: u64, out: &mut Emit<u64, u64>| out.emit(count, 1),
    ///     combiner: combine::sum,
    /// }
    ///
    /// let chain = get_counts_job().then(get_histogram_job());
    /// assert_eq!(chain.run_on(["a b c a"])?, [(1, 2), (2, 1)]);
    /// # Ok::<(), mapreduce_core::Error>(())
    /// ```
    pub fn then<K2: 'static, V2: 'static>(
        mut self,
        next: Job<K2, V2, impl Follows<K, V>>,
    ) -> Job<K2, V2, In> {
        let (build_next, param_types) = next.into_nested();
        self.config.params.types.extend(param_types);
        self.extend(|planner, pairs| build_next(planner, pairs.into_mapper_input()?))
    }
}

impl<K: Key, V: Value> Flow<K, V> {
    /// The results of `job` on these pairs.
    pub fn then<K2: 'static, V2: 'static>(
        self,
        job: Job<K2, V2, impl Follows<K, V>>,
    ) -> Flow<K2, V2> {
        let (build, param_types) = job.into_nested();
        let builder = self.0.with_param_types(&param_types);
        Flow(builder.then(|planner, pairs| build(planner, pairs.into_mapper_input()?)))
    }
}
