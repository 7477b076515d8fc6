//! The operator that calls a reducer for each group.

use std::fmt::Display;
use std::rc::Rc;

use serde::Serialize;

use super::cursor::GroupCursor;
use super::emit::Emit;
use super::groups::GroupSource;
use super::pipeline::{Downstream, Pipeline, Signal};
use super::value_encoding::ValueEncoding;
use super::values::Values;
use super::worker::WorkerContext;
use crate::error::{Error, ErrorKind, JobResult, Result};
use crate::key::{self, Key};
use crate::util::buffer::ByteStringArray;
use crate::util::panic::catch_panic;
use crate::value::Value;

/// A group with at most this many values is never reported as a hot key.
const MIN_HOT_KEY_VALUES: u64 = 1000;

/// Calls `reduce` with each encoded key and its values.
pub(crate) struct ReduceOperator<V, K2, V2, F> {
    reduce: F,
    out: Emit<K2, V2>,
    cursor: GroupCursor<V>,
    keys: ByteStringArray,
    /// The index in `keys` of the group being reduced.
    key_index: usize,
    format_key: fn(&[u8]) -> String,
    /// The groups and values since the worker's metrics were last updated.
    group_count: u64,
    value_count: u64,
    /// A group with more values than this is among the worker's hot keys.
    hot_key_threshold: u64,
}

impl<V: Value, K2, V2: Serialize, F> ReduceOperator<V, K2, V2, F>
where
    F: FnMut(&[u8], Values<'_, V>, &mut Emit<K2, V2>) -> JobResult,
{
    pub(crate) fn new<K: Key>(
        worker: &Rc<WorkerContext>,
        encoding: ValueEncoding<V>,
        reduce: F,
        downstream: Downstream<K2, V2>,
    ) -> Self {
        Self {
            reduce,
            out: Emit::new(worker, downstream),
            cursor: GroupCursor::new(encoding),
            keys: ByteStringArray::default(),
            key_index: 0,
            format_key: key::show::<K>,
            group_count: 0,
            value_count: 0,
            hot_key_threshold: MIN_HOT_KEY_VALUES,
        }
    }

    fn call_reducer(&mut self, source: &mut dyn GroupSource) -> Result<()> {
        while let Some(index) = self.cursor.next_group(source, &mut self.keys) {
            self.key_index = index;
            let values = Values {
                cursor: &mut self.cursor,
                source: &mut (&mut *source as &mut dyn GroupSource),
            };
            if let Err(error) = (self.reduce)(self.keys.get(index), values, &mut self.out) {
                return Err(self.create_key_error(ErrorKind::Function, &error));
            }
            self.cursor.finish_group(source);
            if self.cursor.failure.is_some() {
                break;
            }
            self.out.check_failure()?;
            self.group_count += 1;
            self.value_count += self.cursor.group_len;
            if self.cursor.group_len > self.hot_key_threshold {
                self.record_hot_key();
            }
        }
        Ok(())
    }

    #[cold]
    fn record_hot_key(&mut self) {
        let key = (self.format_key)(self.keys.get(self.key_index));
        let mut metrics = self.out.worker.metrics.borrow_mut();
        let threshold = metrics.record_hot_key((key, self.cursor.group_len));
        self.hot_key_threshold = threshold.max(MIN_HOT_KEY_VALUES);
    }

    #[cold]
    fn create_key_error(&self, kind: ErrorKind, reason: &dyn Display) -> Error {
        let key = (self.format_key)(self.keys.get(self.key_index));
        Error::new(kind, format_args!("reducing key {key}: {reason}"))
    }
}

impl<V: Value, K2, V2: Serialize, F> Pipeline for ReduceOperator<V, K2, V2, F>
where
    F: FnMut(&[u8], Values<'_, V>, &mut Emit<K2, V2>) -> JobResult,
{
    fn reduce_groups(&mut self, source: &mut dyn GroupSource) -> Result<()> {
        let result = catch_panic(|| self.call_reducer(source));
        // If the values ended early, that is the cause of any failure of the reducer.
        if let Some(error) = self.cursor.failure.take() {
            let is_about_key = matches!(error.kind(), ErrorKind::Function | ErrorKind::Encoding);
            if is_about_key && self.key_index < self.keys.len() {
                return Err(self.create_key_error(error.kind(), &error));
            }
            return Err(error);
        }
        result.unwrap_or_else(|panic| {
            Err(self.create_key_error(ErrorKind::Function, &format!("the function {panic}")))
        })
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        let mut metrics = self.out.worker.metrics.borrow_mut();
        metrics.groups += std::mem::take(&mut self.group_count);
        metrics.records_in += std::mem::take(&mut self.value_count);
        drop(metrics);
        self.out.handle_signal(signal)
    }
}

/// Decodes `bytes` into `slot`, reusing the allocations of the previous key.
#[inline(always)]
pub(crate) fn decode_key<'a, K: Key>(slot: &'a mut Option<K>, bytes: &[u8]) -> Result<&'a K> {
    match slot {
        Some(key) => key::decode_into(bytes, key).map(|()| &*key),
        None => Ok(slot.insert(key::decode(bytes)?)),
    }
}
