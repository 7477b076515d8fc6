//! The interfaces between a runner and a pipeline, and between two operators.

use std::rc::Rc;

use super::batch::PairBatch;
use super::groups::GroupSource;
use crate::error::{Error, Result};
use crate::format::input_batch::InputBatch;
use crate::util::buffer::ByteStringArray;

/// The first operator of a pipeline. Depending on its source, it takes either records or groups.
pub(crate) trait Pipeline {
    /// Maps the records of `batch` from index `start` on.
    fn map_records(&mut self, _batch: &Rc<InputBatch>, _start: usize) -> Result<(), MapError> {
        unreachable!("the plan feeds records only to a mapper")
    }

    /// Reduces every group of `source`.
    fn reduce_groups(&mut self, _source: &mut dyn GroupSource) -> Result<()> {
        unreachable!("the plan feeds groups only to a reducer")
    }

    /// Handles `signal`, and forwards it downstream.
    fn handle_signal(&mut self, signal: Signal) -> Result<()>;
}

/// Why mapping stopped before the end of a record batch.
pub(crate) enum MapError {
    /// The record at `index` is bad. If the worker tolerates bad records, the record's pairs have
    /// been rolled back, and mapping can resume at `index + 1`.
    BadRecord { index: usize, reason: String },
    /// The mapper panicked on the record at `index`.
    Panic { index: usize, reason: String },
    /// A downstream operator failed, or the job was cancelled.
    Failed(Error),
}

/// Any operator but the first.
pub(crate) trait Collector<K, V> {
    /// Consumes the pairs of `batch`. The caller clears it afterwards.
    fn collect(&mut self, batch: &mut PairBatch<V>) -> Result<()>;

    /// Handles `signal`, and forwards it downstream.
    fn handle_signal(&mut self, signal: Signal) -> Result<()>;

    /// Whether it accepts pairs that `emit_to` has routed to a named output.
    fn accepts_routes(&self) -> bool {
        false
    }

    /// If this operator only encodes values: a function with which its upstream can do so instead.
    fn encoder(&self) -> Option<ValueEncoder<V>> {
        None
    }
}

/// Appends a value's encoding to the array, and returns whether that succeeded.
pub(crate) type ValueEncoder<V> = Box<dyn Fn(&V, &mut ByteStringArray) -> bool>;

/// The remaining operators of a pipeline.
pub(crate) type Downstream<K, V> = Box<dyn Collector<K, V>>;

/// A lifecycle event that a runner sends through a pipeline.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Signal {
    /// A task starts. A stage's tasks are numbered from 0, in the order of their results.
    Begin { task: u64, part: usize },
    /// The task ends. Operators must flush its pairs, unless their order is irrelevant.
    End,
    /// The worker has no more tasks. It is sent once, last.
    Finish,
}
