//! The operators that replace a job's combining tables and sinks during a check.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::compare::ResultRow;
use crate::error::{Error, ErrorKind, Result};
use crate::operator::batch::PairBatch;
use crate::operator::pipeline::{Collector, Downstream, Signal};
use crate::plan::StageId;
use crate::plan::interceptor::{ErasedCombiner, ErasedValue, Interceptor};

/// The most bytes that one run may hold or shuffle.
const MAX_RUN_BYTES: usize = 16 << 20;
/// The assumed cost of a pair beyond its own bytes.
const PAIR_OVERHEAD_BYTES: usize = 32;
/// A sample may never meet a loop's condition, so loops stop after this many rounds.
const MAX_ROUNDS: usize = 3;

/// One way to run a job, of several that must give the same result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Variation {
    /// One worker, which combines each key's values from first to last: `(a, b), c`.
    #[default]
    Baseline,
    /// The combiner of this stage gets `a, (b, c)`.
    Regrouped(StageId),
    /// The combiner of this stage gets `(c, b), a`.
    Reversed(StageId),
    /// The combiner of this stage gets the values only after their encoding.
    Encoded(StageId),
    /// The real combining table, and sorted runs on disk.
    Spilled,
    WorkerPerTask,
}

/// The current run, shared by a check and the operators of its plan.
#[derive(Default)]
pub(crate) struct CheckState(pub(super) Mutex<CheckRun>);

/// One run of the job on a sample.
#[derive(Default)]
pub(super) struct CheckRun {
    pub(super) variation: Variation,
    pub(super) rows: Vec<ResultRow>,
    pub(super) combiner_call_count: usize,
    used_bytes: usize,
}

impl CheckRun {
    pub(super) fn is_too_large(&self) -> bool {
        self.used_bytes > MAX_RUN_BYTES
    }
}

impl CheckState {
    /// Counts pairs that take `bytes` in total, and fails above [`MAX_RUN_BYTES`].
    pub(super) fn reserve_bytes(&self, pair_count: usize, bytes: usize) -> Result<()> {
        let mut run = self.0.lock();
        run.used_bytes += pair_count * PAIR_OVERHEAD_BYTES + bytes;
        if run.is_too_large() {
            let limit = MAX_RUN_BYTES >> 20;
            let message =
                format!("cannot check the job: one record yields over {limit} MiB of pairs");
            return Err(Error::new(ErrorKind::Usage, message));
        }
        Ok(())
    }
}

impl Interceptor for CheckState {
    fn max_rounds(&self) -> usize {
        MAX_ROUNDS
    }

    fn replaces_combining_tables(&self) -> bool {
        self.0.lock().variation != Variation::Spilled
    }

    fn create_combine_operator(
        self: Arc<Self>,
        stage: StageId,
        combiner: ErasedCombiner,
        next: Downstream<(), ErasedValue>,
    ) -> Downstream<(), ErasedValue> {
        let variation = match self.0.lock().variation {
            Variation::Encoded(id) if id == stage => return next,
            own @ (Variation::Regrouped(id) | Variation::Reversed(id)) if id == stage => own,
            _ => Variation::Baseline,
        };
        Box::new(RegroupOperator {
            state: self,
            variation,
            combiner,
            groups: BTreeMap::new(),
            next,
        })
    }

    fn create_sink_operator(
        self: Arc<Self>,
        key_to_json: fn(&[u8]) -> String,
    ) -> Downstream<(), String> {
        Box::new(RecordingSink {
            state: self,
            key_to_json,
        })
    }
}

/// Keeps every value, and finally combines them in the order and grouping of `variation`.
struct RegroupOperator {
    state: Arc<CheckState>,
    variation: Variation,
    combiner: ErasedCombiner,
    /// The values of each encoded key, in order of arrival.
    groups: BTreeMap<Vec<u8>, Vec<ErasedValue>>,
    next: Downstream<(), ErasedValue>,
}

impl Collector<(), ErasedValue> for RegroupOperator {
    fn collect(&mut self, batch: &mut PairBatch<ErasedValue>) -> Result<()> {
        let bytes = batch.keys.bytes().len() + batch.heap_bytes;
        self.state.reserve_bytes(batch.values.len(), bytes)?;
        for (key, value) in batch.keys.iter().zip(batch.values.drain(..)) {
            self.groups.entry(key.to_vec()).or_default().push(value);
        }
        Ok(())
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        if let Signal::Finish = signal {
            let mut batch = PairBatch::default();
            for (key, mut values) in std::mem::take(&mut self.groups) {
                if self.variation != Variation::Baseline {
                    values.reverse();
                }
                let mut total = values.remove(0);
                self.state.0.lock().combiner_call_count += values.len();
                for mut value in values {
                    if let Variation::Regrouped(_) = self.variation {
                        std::mem::swap(&mut total, &mut value);
                    }
                    if let Some(rejected) = (self.combiner)(&key, &mut total, value)? {
                        batch.keys.push(&key);
                        batch.values.push(rejected);
                    }
                }
                batch.keys.push(&key);
                batch.values.push(total);
            }
            if !batch.values.is_empty() {
                self.next.collect(&mut batch)?;
            }
        }
        self.next.handle_signal(signal)
    }
}

/// Adds the results to [`CheckRun::rows`].
struct RecordingSink {
    state: Arc<CheckState>,
    key_to_json: fn(&[u8]) -> String,
}

impl Collector<(), String> for RecordingSink {
    fn collect(&mut self, batch: &mut PairBatch<String>) -> Result<()> {
        for (&index, route) in batch.routed_indices.iter().zip(batch.routes.iter()) {
            batch.values[index] += &format!(" in {:?}", String::from_utf8_lossy(route));
        }
        for (key, value) in batch.keys.iter().zip(batch.values.drain(..)) {
            let key = (self.key_to_json)(key);
            self.state.reserve_bytes(2, key.len() + value.len())?;
            self.state.0.lock().rows.push(ResultRow { key, value });
        }
        Ok(())
    }

    fn handle_signal(&mut self, _: Signal) -> Result<()> {
        Ok(())
    }

    fn accepts_routes(&self) -> bool {
        true
    }
}
