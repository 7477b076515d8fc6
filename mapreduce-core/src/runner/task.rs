//! The task loop, shared by the local runner, the cluster worker and `--check`.

use std::fmt::{self, Display};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::batch::bad_record::BadRecord;
use crate::error::{Error, ErrorKind, Result};
use crate::format::input_batch::InputBatch;
use crate::operator::pipeline::{MapError, Pipeline, Signal};
use crate::operator::worker::WorkerContext;
use crate::util::panic::catch_panic;

/// Counts bad records against `--max-bad-records`. Workers may share one.
pub(crate) struct BadRecordLimit {
    max_count: u64,
    count: AtomicU64,
}

impl BadRecordLimit {
    /// `initial_count` is the number of bad records that the job has already skipped.
    pub(crate) fn new(max_count: u64, initial_count: u64) -> Self {
        Self {
            max_count,
            count: initial_count.into(),
        }
    }

    /// Counts one bad record, and returns whether it may be skipped.
    fn try_count_record(&self) -> bool {
        self.count.fetch_add(1, Ordering::Relaxed) < self.max_count
    }
}

/// The payload of an [`Error`] that one input record caused.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub(crate) struct RecordError {
    pub(crate) record: BadRecord,
    /// `--max-bad-records`, if the record exceeded it. `None` if the mapper panicked.
    pub(crate) exceeded_limit: Option<u64>,
}

impl Display for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(limit @ 1..) = self.exceeded_limit {
            write!(f, "bad record count exceeds --max-bad-records={limit}: ")?;
        }
        self.record.fmt(f)
    }
}

impl From<RecordError> for Error {
    fn from(error: RecordError) -> Self {
        let kind = match error.exceeded_limit {
            Some(_) => ErrorKind::BadRecord,
            None => ErrorKind::Function,
        };
        Self::from_payload(kind, error)
    }
}

/// Runs one task: signals its start, calls `feed_input`, and signals its end.
pub(crate) fn run_task<E: From<Error>>(
    pipeline: &mut dyn Pipeline,
    task: u64,
    part: usize,
    feed_input: impl FnOnce(&mut dyn Pipeline) -> Result<(), E>,
) -> Result<(), E> {
    pipeline.handle_signal(Signal::Begin { task, part })?;
    feed_input(pipeline)?;
    Ok(pipeline.handle_signal(Signal::End)?)
}

/// Maps the records of `batch` from `start_index` on, and adds the batch to the worker's metrics.
///
/// Bad records within `limit` go to `log_bad_record`. The next one, or a panic in the mapper, is an
/// error whose payload is a [`RecordError`].
pub(crate) fn map_batch(
    pipeline: &mut dyn Pipeline,
    worker: &WorkerContext,
    batch: &Rc<InputBatch>,
    mut start_index: usize,
    limit: &BadRecordLimit,
    mut log_bad_record: impl FnMut(BadRecord) -> Result<()>,
) -> Result<()> {
    while let Err(stop) = pipeline.map_records(batch, start_index) {
        let (index, reason, exceeded_limit) = match stop {
            MapError::BadRecord { index, reason } if limit.try_count_record() => {
                log_bad_record(batch.bad_record(index, reason))?;
                start_index = index + 1;
                continue;
            }
            MapError::BadRecord { index, reason } => (index, reason, Some(limit.max_count)),
            MapError::Panic { index, reason } => (index, reason, None),
            MapError::Failed(error) => return Err(error),
        };
        let record = batch.bad_record(index, reason);
        return Err(Error::from(RecordError {
            record,
            exceeded_limit,
        }));
    }
    let mut metrics = worker.metrics.borrow_mut();
    metrics.records_in += batch.len() as u64;
    metrics.input_bytes += batch.input_bytes;
    metrics.skipped_rows += batch.skipped_rows;
    Ok(())
}

/// Turns a panic into an error. Operators report a panic in a mapper, combiner or reducer with its
/// record or key; this catches the rest, such as one in a `Serialize` impl.
pub(crate) fn catch_worker_panic<T, E: From<Error>>(
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    catch_panic(work).unwrap_or_else(|panic| {
        Err(Error::new(ErrorKind::Function, format_args!("a worker {panic}")).into())
    })
}
