//! Unit tests for a mapper, a reducer or a whole job.
//!
//! ```
//! use mapreduce_core::prelude::*;
//! use mapreduce_core::testing::{run_mapper, run_reducer};
//!
//! fn split(line: &str) -> impl Iterator<Item = (&str, u64)> {
//!     line.split(' ').map(|word| (word, 1))
//! }
//!
//! fn add(_word: &str, counts: Values<'_, u64>) -> u64 {
//!     counts.sum()
//! }
//!
//! assert_eq!(run_mapper(split, ["b a"])?.pairs, [("b".into(), 1), ("a".into(), 1)]);
//! assert_eq!(run_reducer(add, "a", [1, 2])?.pairs, [("a".into(), 3)]);
//! # Ok::<(), mapreduce_core::Error>(())
//! ```
//!
//! A function runs on one worker, with the `Default` of its state. Its parameters may borrow, and a
//! generic caller can name only one lifetime for them, so the records, key and side data are leaked.

mod mapper;
mod reducer;

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use self::mapper::TestMapper;
use self::reducer::{KeyForm, ReducerOutput, TrailingParams};
use crate::error::Result;
use crate::format::reads::Reads;
use crate::job::Job;
use crate::job::macro_support::context::Context;
use crate::job::macro_support::params::KeyParam;
use crate::job::macro_support::shapes::ReduceFn;
pub use crate::job::results::Results;
use crate::key::{AsKey, Key, Place};
use crate::operator::emit::Emit;
use crate::util::buffer::ByteBuf;
use crate::value::Value;

/// As [`Job::run_on`], with the routes, counters and named sinks. If there are no `lines`, a job
/// that has inputs reads only those.
///
/// # Errors
/// If the job fails, or has a setting for its output files.
pub fn run_job<K: Key, V: Serialize + Send + 'static, In>(
    job: Job<K, V, In>,
    lines: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> Result<Results<K, V>> {
    job.collect_results(lines)
}

/// Calls `mapper` for each of `records`, which are read as the lines of a file: CSV with its header
/// or JSON Lines for rows, and tab-separated text for a key and a value.
///
/// # Errors
/// If a record cannot be parsed, or `mapper` fails or panics.
pub fn run_mapper<
    F,
    Shape,
    K: Key,
    V: Serialize + Send + 'static,
    State: Default + Send + 'static,
>(
    mapper: F,
    records: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> Result<Results<K, V>>
where
    F: for<'s> TestMapper<'s, Shape, (), State = State, Out = Emit<K, V>>,
{
    run_mapper_with(mapper, records, ())
}

/// As [`run_mapper`], for a mapper that takes a reference to `side`.
///
/// # Errors
/// As for [`run_mapper`].
pub fn run_mapper_with<
    F,
    Shape,
    K: Key,
    V: Serialize + Send + 'static,
    Side: Sync + 'static,
    State: Default + Send + 'static,
>(
    mapper: F,
    records: impl IntoIterator<Item = impl AsRef<[u8]>>,
    side: Side,
) -> Result<Results<K, V>>
where
    F: for<'s> TestMapper<'s, Shape, Side, State = State, Out = Emit<K, V>>,
{
    let side = leak(side);
    let reads = mapper.reads();
    let context = Context::new(Arc::new(mapper), State::default);
    let mapped = Job::map_closure(reads, context, move |_, out, context| {
        let (mapper, state) = context.split();
        mapper.call(out.leak_record(), out, side, state)
    });
    mapped.map_only().threads(1).collect_results(records)
}

/// Calls `reducer` with `key` and `values`, unless there are no `values`.
///
/// A reducer with no `out` gives one pair: `key`, and its return value as it is, with any `Option`
/// or `Result` around it.
///
/// # Errors
/// If `reducer` panics, or takes `out` and fails.
pub fn run_reducer<
    F,
    Shape,
    K: Key,
    V: Value,
    KeyArg: KeyForm<K>,
    Trailing: TrailingParams<()>,
    Output,
    Out,
>(
    reducer: F,
    key: impl AsKey<K>,
    values: impl IntoIterator<Item = V>,
) -> Result<Results<Output::Key, Output::Value>>
where
    F: for<'v> ReduceFn<
            'static,
            'v,
            Shape,
            Key = KeyArg,
            Value = V,
            Out = Out,
            Trailing = Trailing,
            Output = Output,
        > + Send
        + Sync
        + 'static,
    Output: ReducerOutput<K, Out>,
{
    run_reducer_with(reducer, key, values, ())
}

/// As [`run_reducer`], for a reducer that takes a reference to `side`.
///
/// # Errors
/// As for [`run_reducer`].
pub fn run_reducer_with<
    F,
    Shape,
    K: Key,
    V: Value,
    KeyArg: KeyForm<K>,
    Trailing: TrailingParams<Side>,
    Output,
    Out,
    Side: Sync + 'static,
>(
    reducer: F,
    key: impl AsKey<K>,
    values: impl IntoIterator<Item = V>,
    side: Side,
) -> Result<Results<Output::Key, Output::Value>>
where
    F: for<'v> ReduceFn<
            'static,
            'v,
            Shape,
            Key = KeyArg,
            Value = V,
            Out = Out,
            Trailing = Trailing,
            Output = Output,
        > + Send
        + Sync
        + 'static,
    Output: ReducerOutput<K, Out>,
{
    let side = leak(side);
    let mut encoded_key = ByteBuf::default();
    key.encode_as(&mut encoded_key, Place::Last);
    let encoded_key = encoded_key.as_slice().to_vec();
    let values = Arc::new(Mutex::new(Vec::from_iter(values)));
    let mapped = Job::<K, V>::map_closure(Reads::lines(), values, move |_, out, values| {
        (values.lock().drain(..)).for_each(|value| out.emit_encoded(&encoded_key, value));
        Ok(())
    });
    let job = mapped.reduce_closure(Arc::new(reducer), move |key, values, out, reducer| {
        let key = leak(<K as KeyParam<K>>::of(key));
        Output::emit(key, out, |out| {
            reducer.apply(KeyArg::of(key), values, out, Trailing::create(side))
        })
    });
    let results = job
        .threads(1)
        .collect_results(["one record, for which the mapper emits `values`"])?;
    Ok(results.map_values(Output::into_value))
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
