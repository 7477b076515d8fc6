//! Logging the bad records that a local job skips, in input order and in bounded memory.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::Arc;

use super::config::Settings;
use super::context::RunContext;
use crate::batch::bad_record::BadRecord;
use crate::error::{Error, ErrorKind, Result};
use crate::operator::groups::GroupBatch;
use crate::operator::pipeline::Signal;
use crate::operator::terminal::PairSink;
use crate::output::Output;
use crate::report::Report;
use crate::shuffle::writer::ShuffleWriter;
use crate::util::buffer::ByteStringArray;
use crate::util::parallel;
use crate::util::temp::TempDir;

/// The memory for sorting one pipeline's bad records.
const SORT_BYTES: usize = 4 << 20;
/// The most entries in [`Report::first_bad_records`].
const MAX_REPORTED_RECORDS: usize = 100;

/// Writes one worker's bad records to a shuffle, which sorts them into input order.
pub(crate) struct BadRecordWriter<'a> {
    shuffle: &'a Arc<ShuffleWriter>,
    /// Opened at the first bad record.
    sink: Option<Box<dyn PairSink>>,
    record_count: u64,
}

impl<'a> BadRecordWriter<'a> {
    pub(crate) fn new(shuffle: &'a Arc<ShuffleWriter>) -> Self {
        Self {
            shuffle,
            sink: None,
            record_count: 0,
        }
    }

    pub(crate) fn write_record(&mut self, task: u64, record: &BadRecord) -> Result<()> {
        let sort_key = [task, self.record_count].map(u64::to_be_bytes);
        self.record_count += 1;
        let mut keys = ByteStringArray::default();
        keys.push(sort_key.as_flattened());
        let mut values = ByteStringArray::default();
        record.encode(values.bytes_mut())?;
        values.close();
        let open_sink = || {
            self.shuffle
                .create_sink(SORT_BYTES / parallel::get_thread_count())
        };
        self.sink
            .get_or_insert_with(open_sink)
            .write(&keys, &values)
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.sink
            .map_or(Ok(()), |mut sink| sink.handle_signal(Signal::Finish))
    }
}

/// Calls `visit` with each record that a [`BadRecordWriter`] wrote to `shuffle`, in input order.
pub(crate) fn read_bad_records(
    shuffle: Arc<ShuffleWriter>,
    mut visit: impl FnMut(&BadRecord) -> Result<()>,
) -> Result<()> {
    let (sorted, _) = shuffle.finish(SORT_BYTES, SORT_BYTES)?;
    let mut reader = sorted.create_reader(SORT_BYTES);
    let mut batch = GroupBatch::default();
    for range in 0..sorted.range_count() {
        reader.open(range)?;
        while reader.refill(&mut batch)? {
            for bytes in batch.values.iter() {
                visit(&BadRecord::decode(bytes)?)?;
            }
        }
    }
    Ok(())
}

/// Lists a job's bad records in the report, and in `_rejected` or on standard error.
pub(crate) struct RejectLog<'a> {
    settings: &'a Settings,
    context: &'a RunContext,
    temp_dir: Arc<TempDir>,
    /// The contents of `_rejected`. Created at the first bad record.
    file: Option<BufWriter<File>>,
}

impl<'a> RejectLog<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        context: &'a RunContext,
        temp_dir: Arc<TempDir>,
    ) -> Self {
        Self {
            settings,
            context,
            temp_dir,
            file: None,
        }
    }

    pub(crate) fn add(&mut self, record: &BadRecord, report: &mut Report) -> Result<()> {
        report.bad_records += 1;
        if report.first_bad_records.len() < MAX_REPORTED_RECORDS {
            report.first_bad_records.push(record.to_string());
        }
        if self.settings.write.dir.is_some() {
            let file = match &mut self.file {
                Some(file) => file,
                None => {
                    (self.file).insert(BufWriter::new(self.temp_dir.create_file()?.into_file()))
                }
            };
            writeln!(file, "{}", record.to_json()).map_err(write_error)?;
        } else if self.settings.prints_bad_records {
            let line = format!("rejected: {record}\n");
            let print = || io::stderr().write_all(line.as_bytes());
            self.context.progress.suspend(print).map_err(write_error)?;
        }
        Ok(())
    }

    pub(crate) fn write_to(self, output: &Output) -> Result<()> {
        let Some(mut file) = self.file else {
            return Ok(());
        };
        file.rewind().map_err(write_error)?;
        output.add_file("_rejected", file.get_mut())
    }
}

fn write_error(error: io::Error) -> Error {
    let context = "cannot write the rejected records";
    Error::with_source(ErrorKind::Output, context, error)
}
