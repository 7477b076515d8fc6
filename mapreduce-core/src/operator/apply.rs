//! The operator that calls a function for each pair.

use std::rc::Rc;

use serde::Serialize;

use super::batch::PairBatch;
use super::emit::Emit;
use super::pipeline::{Collector, Downstream, Signal};
use super::worker::WorkerContext;
use crate::error::{Error, ErrorKind, JobResult, Result};
use crate::key::{self, Key};
use crate::util::panic::catch_panic;

/// The function of a [`PairOperator`].
pub(crate) trait PairFn<V, K2, V2> {
    /// Called before the pairs of `batch`, for work that is cheaper for many keys at once.
    fn prepare(&mut self, _batch: &PairBatch<V>) {}

    /// Processes the pair at `index` in the batch. `key` is encoded, as it is often only forwarded.
    fn call(&mut self, index: usize, key: &[u8], value: V, out: &mut Emit<K2, V2>) -> JobResult;
}

impl<V, K2, V2, F: FnMut(&[u8], V, &mut Emit<K2, V2>) -> JobResult> PairFn<V, K2, V2> for F {
    #[inline(always)]
    fn call(&mut self, _: usize, key: &[u8], value: V, out: &mut Emit<K2, V2>) -> JobResult {
        self(key, value, out)
    }
}

pub(crate) struct PairOperator<K2, V2, F> {
    /// The name of `function` in error messages.
    name: &'static str,
    function: F,
    out: Emit<K2, V2>,
}

impl<K2, V2: Serialize, F> PairOperator<K2, V2, F> {
    pub(crate) fn new(
        worker: &Rc<WorkerContext>,
        name: &'static str,
        function: F,
        downstream: Downstream<K2, V2>,
    ) -> Self {
        Self {
            name,
            function,
            out: Emit::new(worker, downstream),
        }
    }
}

impl<K: Key, V, K2, V2, F: PairFn<V, K2, V2>> Collector<K, V> for PairOperator<K2, V2, F> {
    fn collect(&mut self, batch: &mut PairBatch<V>) -> Result<()> {
        self.function.prepare(batch);
        let mut index = 0;
        let outcome = catch_panic(|| -> JobResult {
            for (key, value) in batch.keys.iter().zip(batch.values.drain(..)) {
                self.function.call(index, key, value, &mut self.out)?;
                index += 1;
            }
            Ok(())
        });
        self.out.check_failure()?;
        map_user_error(self.name, outcome, || key::show::<K>(batch.keys.get(index)))
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        self.out.handle_signal(signal)
    }
}

/// Converts a user function's error or [caught panic](catch_panic) to an error that names the key.
pub(crate) fn map_user_error(
    name: &str,
    outcome: Result<JobResult, String>,
    format_key: impl FnOnce() -> String,
) -> Result<()> {
    let reason = match outcome {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(error)) => format!("failed: {error}"),
        Err(panic) => panic,
    };
    let message = format!("key {}: `{name}` {reason}", format_key());
    Err(Error::new(ErrorKind::Function, message))
}
