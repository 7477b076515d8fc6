//! The last operator of a pipeline, which serializes typed pairs.

use std::rc::Rc;

use serde::Serialize;

use super::batch::PairBatch;
use super::pipeline::{Collector, Signal, ValueEncoder};
use super::value_encoding::ValueEncoding;
use super::worker::WorkerContext;
use crate::error::{Error, Result};
use crate::key::{self, Encoded, Key};
use crate::output::writer::RowWriter;
use crate::util::buffer::ByteStringArray;
use crate::value::Value;

/// The destination that a runner supplies for a pipeline, according to its stage's target.
pub(crate) enum OperatorOutput {
    Pairs(Box<dyn PairSink>),
    Rows(Box<RowWriter>),
    /// The last operator has its own destination.
    None,
}

/// Receives the encoded pairs of a shuffle or a materialized dataset.
pub(crate) trait PairSink {
    fn write(&mut self, keys: &ByteStringArray, values: &ByteStringArray) -> Result<()>;
    fn handle_signal(&mut self, signal: Signal) -> Result<()>;
}

/// Encodes values for a later stage.
pub(crate) struct PairWriterOperator<V> {
    encoding: ValueEncoding<V>,
    sink: Box<dyn PairSink>,
    worker: Rc<WorkerContext>,
}

impl<V> PairWriterOperator<V> {
    pub(crate) fn new(
        worker: &Rc<WorkerContext>,
        encoding: ValueEncoding<V>,
        output: OperatorOutput,
    ) -> Self {
        let OperatorOutput::Pairs(sink) = output else {
            unreachable!("`output` of a shuffle or materialized stage is `Pairs`")
        };
        let worker = worker.clone();
        Self {
            encoding,
            sink,
            worker,
        }
    }
}

impl<K: Key, V: Value> Collector<K, V> for PairWriterOperator<V> {
    fn collect(&mut self, batch: &mut PairBatch<V>) -> Result<()> {
        let encoded = &mut batch.encoded_values;
        if let Err(error) = self.encoding.encode(&batch.values, encoded) {
            let key = key::show::<K>(batch.keys.get(encoded.len()));
            let context = format!("a value of key {key}");
            return Err(Error::with_source(error.kind(), context, error));
        }
        self.worker.metrics.borrow_mut().records_out += batch.keys.len() as u64;
        self.sink.write(&batch.keys, encoded)
    }

    fn encoder(&self) -> Option<ValueEncoder<V>> {
        let encoding = self.encoding;
        Some(Box::new(move |value, out| {
            encoding.encode(std::slice::from_ref(value), out).is_ok()
        }))
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        self.sink.handle_signal(signal)
    }
}

/// Formats results for the output.
pub(crate) struct RowWriterOperator {
    writer: Box<RowWriter>,
    worker: Rc<WorkerContext>,
}

impl RowWriterOperator {
    pub(crate) fn new(worker: &Rc<WorkerContext>, output: OperatorOutput) -> Self {
        let OperatorOutput::Rows(writer) = output else {
            unreachable!("`output` of an output stage is `Rows`")
        };
        let worker = worker.clone();
        Self { writer, worker }
    }
}

impl<K: Key, V: Serialize> Collector<K, V> for RowWriterOperator {
    fn collect(&mut self, batch: &mut PairBatch<V>) -> Result<()> {
        self.worker.metrics.borrow_mut().records_out += batch.values.len() as u64;
        let writer = &mut *self.writer;
        if K::STRINGS > 0
            && batch.routed_indices.is_empty()
            && writer.preformat_keys(&mut batch.keys, K::STRINGS)
        {
            return writer.write_preformatted::<K, V>(&batch.keys, &batch.values);
        }
        let mut routes = std::iter::zip(&batch.routed_indices, batch.routes.iter()).peekable();
        for (index, (key, value)) in batch.keys.iter().zip(&batch.values).enumerate() {
            let key = Encoded::<K>::new(key);
            match routes.next_if(|&(&routed_index, _)| routed_index == index) {
                Some((_, route)) => {
                    writer.write_to(&String::from_utf8_lossy(route), &key, value)?
                }
                None => writer.write(&key, value)?,
            }
        }
        Ok(())
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Begin { task, part } => self.writer.begin_task(task, part),
            Signal::End => self.writer.end_task()?,
            Signal::Finish => {}
        }
        Ok(())
    }

    fn accepts_routes(&self) -> bool {
        true
    }
}
