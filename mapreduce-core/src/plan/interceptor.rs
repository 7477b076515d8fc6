//! The hook by which `--check` replaces a plan's combining tables and sinks with its own operators.
//!
//! Only the planner knows a job's types, so it erases them on the way into those operators.

use std::any::Any;
use std::sync::Arc;

use serde::Serialize;

use super::StageId;
use crate::error::Result;
use crate::key::{self, Encoded, Key};
use crate::operator::apply::map_user_error;
use crate::operator::batch::PairBatch;
use crate::operator::combiner::Combiner;
use crate::operator::pipeline::{Collector, Downstream, Signal};
use crate::util::panic::catch_panic;
use crate::value;

pub(crate) type ErasedValue = Box<dyn Any>;

/// Given an encoded key, folds the second value into the first, as [`Combiner::combine_or_reject`] does.
pub(crate) type ErasedCombiner =
    Box<dyn Fn(&[u8], &mut ErasedValue, ErasedValue) -> Result<Option<ErasedValue>>>;

/// Supplies the operators that replace a plan's own.
pub(crate) trait Interceptor: Send + Sync {
    /// The most rounds that a loop runs. Its condition is not evaluated.
    fn max_rounds(&self) -> usize;

    /// Whether the pipelines that are built now use [`Self::create_combine_operator`].
    fn replaces_combining_tables(&self) -> bool;

    fn create_combine_operator(
        self: Arc<Self>,
        stage: StageId,
        combiner: ErasedCombiner,
        next: Downstream<(), ErasedValue>,
    ) -> Downstream<(), ErasedValue>;

    /// The operator that replaces an output or a sink. It receives the values as JSON.
    fn create_sink_operator(
        self: Arc<Self>,
        key_to_json: fn(&[u8]) -> String,
    ) -> Downstream<(), String>;
}

/// The interceptor's replacement for the combining table of `stage`.
pub(super) fn intercept_combine<K: Key, V: 'static, Form>(
    interceptor: Arc<dyn Interceptor>,
    stage: StageId,
    combiner: impl Combiner<V, Form>,
    next: Downstream<K, V>,
) -> Downstream<K, V> {
    const INVARIANT: &str = "an erased value of this stage is a `V`";
    let erase = |value: V| Box::new(value) as ErasedValue;
    let downcast = |value: ErasedValue| *value.downcast::<V>().expect(INVARIANT);
    let combiner: ErasedCombiner = Box::new(move |key, total, value| {
        let total = total.downcast_mut().expect(INVARIANT);
        let mut rejected = None;
        let outcome = catch_panic(|| {
            combiner
                .combine_or_reject(total, downcast(value))
                .map(|value| rejected = value)
        });
        map_user_error("combine", outcome, || key::show::<K>(key))?;
        Ok(rejected.map(erase))
    });
    let next = convert_values(downcast, next);
    let operator = interceptor.create_combine_operator(stage, combiner, next);
    convert_values(erase, operator)
}

/// The interceptor's replacement for an output or a sink.
pub(super) fn intercept_sink<K: Key, V: Serialize + 'static>(
    interceptor: Arc<dyn Interceptor>,
) -> Downstream<K, V> {
    let sink = interceptor.create_sink_operator(|key| to_json(&Encoded::<K>::new(key)));
    convert_values(|value| to_json(&value), sink)
}

/// Falls back to [`value::show::show`]: JSON has no map with tuple keys, which a custom sink may take.
fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value)
        .unwrap_or_else(|error| value::show::show(value).unwrap_or_else(|| error.to_string()))
}

fn convert_values<K, V: 'static, K2: 'static, V2: 'static>(
    convert: fn(V) -> V2,
    next: Downstream<K2, V2>,
) -> Downstream<K, V> {
    Box::new(ConvertOperator { convert, next })
}

/// Converts each value, and passes the encoded keys and the routes on unchanged.
struct ConvertOperator<V, K2, V2> {
    convert: fn(V) -> V2,
    next: Downstream<K2, V2>,
}

impl<K, V, K2, V2> Collector<K, V> for ConvertOperator<V, K2, V2> {
    fn collect(&mut self, batch: &mut PairBatch<V>) -> Result<()> {
        let mut converted = PairBatch::default();
        std::mem::swap(&mut converted.keys, &mut batch.keys);
        std::mem::swap(&mut converted.routes, &mut batch.routes);
        std::mem::swap(&mut converted.routed_indices, &mut batch.routed_indices);
        converted.heap_bytes = batch.heap_bytes + size_of_val(batch.values.as_slice());
        converted.values = batch.values.drain(..).map(self.convert).collect();
        self.next.collect(&mut converted)
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        self.next.handle_signal(signal)
    }

    fn accepts_routes(&self) -> bool {
        self.next.accepts_routes()
    }
}
