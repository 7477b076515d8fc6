//! The operator that calls a mapper for each record.

use std::rc::Rc;

use serde::Serialize;

use super::batch::PairBatch;
use super::emit::Emit;
use super::pipeline::{Collector, Downstream, MapError, Pipeline, Signal};
use super::traits::Mapper;
use super::worker::WorkerContext;
use crate::error::{Error, ErrorKind, Result};
use crate::format::input_batch::InputBatch;
use crate::key::{self, Encoded, Key};
use crate::util::panic::catch_panic;
use crate::value::codec::Codec;

pub(crate) struct MapOperator<M: Mapper> {
    mapper: M,
    out: Emit<M::Key, M::Value>,
}

impl<M: Mapper> MapOperator<M> {
    pub(crate) fn new(
        worker: &Rc<WorkerContext>,
        mapper: M,
        downstream: Downstream<M::Key, M::Value>,
    ) -> Self {
        let out = Emit::new(worker, downstream);
        Self { mapper, out }
    }

    fn call_mapper(&mut self, batch: &InputBatch, start: usize) -> Result<(), MapError> {
        let out = &mut self.out;
        let can_skip = out.worker.tolerates_bad_records;
        for index in start..batch.len() {
            out.check_failure().map_err(MapError::Failed)?;
            out.record_index = index;
            let savepoint = if can_skip { out.create_savepoint() } else { 0 };
            if let Err(error) = self.mapper.map(batch.record(index), out) {
                out.roll_back(savepoint);
                let reason = error.to_string();
                return Err(MapError::BadRecord { index, reason });
            }
        }
        Ok(())
    }
}

impl<M: Mapper> Pipeline for MapOperator<M> {
    fn map_records(&mut self, batch: &Rc<InputBatch>, start: usize) -> Result<(), MapError> {
        self.out.records = Some(batch.clone());
        let result = catch_panic(|| self.call_mapper(batch, start));
        // The reader can reuse the batch only if it has the last reference.
        self.out.records = None;
        // A deferred failure came first, and may have caused the mapper's own.
        self.out.check_failure().map_err(MapError::Failed)?;
        result.unwrap_or_else(|panic| {
            let index = self.out.record_index;
            let reason = format!("the mapper {panic}");
            Err(MapError::Panic { index, reason })
        })
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        self.out.handle_signal(signal)
    }
}

/// Feeds one job's pairs to the next job's mapper as records, from which it can borrow.
pub(crate) struct RecordAdapter {
    codec: Codec,
    records: Rc<InputBatch>,
    mapper: Box<dyn Pipeline>,
}

impl RecordAdapter {
    pub(crate) fn new(codec: Codec, mapper: Box<dyn Pipeline>) -> Self {
        Self {
            codec,
            records: Rc::new(InputBatch::new(None)),
            mapper,
        }
    }
}

impl<K: Key, V: Serialize> Collector<K, V> for RecordAdapter {
    fn collect(&mut self, batch: &mut PairBatch<V>) -> Result<()> {
        if Rc::strong_count(&self.records) > 1 {
            self.records = Rc::new(InputBatch::new(None));
        }
        let records = Rc::get_mut(&mut self.records).expect("`records` has no other reference");
        let pairs = records.reset_pairs();
        for (key, value) in batch.keys.iter().zip(&batch.values) {
            pairs.push(
                |out| Codec::NAMED.encode(&Encoded::<K>::new(key), out),
                |out| self.codec.encode(value, out),
            )?;
        }
        match self.mapper.map_records(&self.records, 0) {
            Ok(()) => Ok(()),
            Err(MapError::Failed(error)) => Err(error),
            Err(MapError::BadRecord { index, reason } | MapError::Panic { index, reason }) => {
                let key = key::show::<K>(batch.keys.get(index));
                let message = format!("mapping key {key}: {reason}");
                Err(Error::new(ErrorKind::Function, message))
            }
        }
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        self.mapper.handle_signal(signal)
    }
}
