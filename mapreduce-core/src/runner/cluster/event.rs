//! What tasks report to the driver.
//!
//! A task's events are its bad records, followed by its [`TaskSummary`]. They take the same path as
//! its data, through the shuffle if there is one, so Hadoop discards those of a failed or speculative
//! attempt. A [`TaskFailure`] is uploaded separately, by the launcher.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::{Context, cluster_error};
use super::streaming::rawbytes::{self, FrameReader};
use crate::batch::bad_record::BadRecord;
use crate::error::{Error, ErrorKind, Result};
use crate::format::binding::PositionalHeader;
use crate::metrics::TaskMetrics;
use crate::output::block_writer::RouteInfo;
use crate::runner::task::RecordError;
use crate::util::buffer::ByteBuf;
use crate::value;
use crate::value::codec::Codec;

const WRITE_CONTEXT: &str = "cannot write task events";
const READ_CONTEXT: &str = "cannot read task events";

#[derive(Serialize, Deserialize)]
pub(super) enum TaskEvent {
    BadRecord(BadRecord),
    Summary(Box<TaskSummary>),
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct TaskSummary {
    pub(super) metrics: TaskMetrics,
    /// The lines in the task's split. Its bad records have line numbers relative to the split.
    pub(super) line_count: u64,
    /// For the driver to compare with those of the other tasks.
    pub(super) positional_header: PositionalHeader,
    /// The path, relative to the job's output directory, and the length of each file written.
    pub(super) files: Vec<(String, u64)>,
    pub(super) sampled_keys: Vec<Box<[u8]>>,
    /// The routes that received rows, in order of first use.
    pub(super) routes: Vec<RouteInfo>,
}

/// An [`Error`] in serializable form.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TaskFailure {
    pub(super) task_index: Option<usize>,
    pub(super) kind: ErrorKind,
    pub(super) message: String,
    /// Kept in structured form, so that the driver can find the record's line number.
    pub(super) record: Option<Box<RecordError>>,
    /// Whether the task may succeed if its pipeline's input files are not split.
    pub(super) may_be_missplit: bool,
}

impl From<Error> for TaskFailure {
    fn from(error: Error) -> Self {
        Self {
            task_index: None,
            kind: error.kind(),
            message: error.to_string(),
            record: error.payload().cloned().map(Box::new),
            may_be_missplit: false,
        }
    }
}

impl From<TaskFailure> for Error {
    fn from(failure: TaskFailure) -> Self {
        let to_plain_error = || Self::new(failure.kind, failure.message);
        failure
            .record
            .map_or_else(to_plain_error, |record| Self::from(*record))
    }
}

/// Writes events to a file, as frames keyed by task index and sequence number.
pub(super) struct EventWriter {
    writer: BufWriter<File>,
    task_index: usize,
    pub(super) event_count: u64,
}

impl EventWriter {
    pub(super) fn create(path: &Path, task_index: usize) -> Result<Self> {
        Ok(Self {
            writer: BufWriter::new(File::create(path).context(WRITE_CONTEXT)?),
            task_index,
            event_count: 0,
        })
    }

    /// Writes an encoded event, such as one that a map task sent through the shuffle.
    pub(super) fn write_frame(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        rawbytes::write_frame(&mut self.writer, key, value).context(WRITE_CONTEXT)
    }

    pub(super) fn write_event(&mut self, event: &TaskEvent) -> Result<()> {
        let key = [self.task_index as u64, self.event_count].map(u64::to_be_bytes);
        self.event_count += 1;
        let mut value = ByteBuf::default();
        Codec::NAMED.encode(event, &mut value)?;
        self.write_frame(key.as_flattened(), value.as_slice())
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.writer.flush().context(WRITE_CONTEXT)
    }
}

pub(super) fn get_event_path(directory: &Path, task_index: usize) -> PathBuf {
    directory.join(format!("{task_index:010}"))
}

/// Calls `visit` with each event in these files, and the index of the task that produced it.
pub(super) fn read_events(
    paths: &[PathBuf],
    mut visit: impl FnMut(usize, TaskEvent) -> Result<()>,
) -> Result<()> {
    for path in paths {
        let mut frames = FrameReader::new(Box::new(File::open(path).context(READ_CONTEXT)?));
        while frames.advance().context(READ_CONTEXT)? {
            let ([task_index, _sequence], []) = frames.key.as_chunks() else {
                return Err(cluster_error(format_args!("{READ_CONTEXT}: invalid key")));
            };
            let event = value::codec::decode(&frames.value)?;
            visit(u64::from_be_bytes(*task_index) as usize, event)?;
        }
    }
    Ok(())
}
