//! Aggregates the metrics and the bad records of all tasks into one report.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::context::DriverContext;
use super::job::CompletedJob;
use crate::error::{Error, Result};
use crate::format::binding::PositionalHeader;
use crate::metrics::TaskMetrics;
use crate::plan::{Source, StageId, Target};
use crate::report::{Report, StageReport};
use crate::runner::bad_records::{BadRecordWriter, RejectLog, read_bad_records};
use crate::runner::cluster::event::{self, TaskEvent};
use crate::runner::task::RecordError;
use crate::shuffle::ValueOrder;
use crate::shuffle::parts::Partitioning;
use crate::shuffle::writer::ShuffleWriter;
use crate::util::temp::TempDir;

pub(super) struct MetricsAggregator<'a> {
    context: DriverContext<'a>,
    /// The input totals so far.
    pub(super) report: Report,
    stages: BTreeMap<StageId, StageMetrics>,
    bad_record_count: u64,
    /// Sorts the bad records by stage, round and pipeline, since jobs do not run in that order.
    bad_records: Arc<ShuffleWriter>,
    reject_log: RejectLog<'a>,
}

#[derive(Default)]
struct StageMetrics {
    metrics: TaskMetrics,
    rounds: u64,
    elapsed: Duration,
}

impl<'a> MetricsAggregator<'a> {
    pub(super) fn new(context: DriverContext<'a>, local_directory: &Path) -> Result<Self> {
        let temp_dir = Arc::new(TempDir::new(Some(local_directory))?);
        let cancel = context.run.cancel.clone();
        Ok(Self {
            context,
            report: Report::default(),
            stages: BTreeMap::new(),
            bad_record_count: 0,
            reject_log: RejectLog::new(context.settings, context.run, temp_dir.clone()),
            bad_records: ShuffleWriter::new(
                ValueOrder::Any,
                Partitioning::Single,
                temp_dir,
                cancel,
            ),
        })
    }

    pub(super) fn add_round(&mut self, stage: StageId, elapsed: Duration) {
        let totals = self.stages.entry(stage).or_default();
        totals.rounds += 1;
        totals.elapsed += elapsed;
    }

    /// Fails if the total of bad records now exceeds the limit, or if files that are read by
    /// position have different headers.
    pub(super) fn add_job(&mut self, job: &CompletedJob) -> Result<()> {
        let plan = self.context.plan;
        let mut headers = BTreeMap::<_, PositionalHeader>::new();
        for (task_index, summary) in job.summaries.iter().enumerate() {
            let Some(pipeline) = job.manifest.get_pipeline(task_index) else {
                continue;
            };
            let PositionalHeader { path, names } = &summary.positional_header;
            let common_header = headers.entry((pipeline.stage, pipeline.index)).or_default();
            common_header.merge(path, names)?;
            let mut metrics = summary.metrics.clone();
            self.report.skipped_rows += metrics.skipped_rows;
            match pipeline.resolve(plan).source {
                Source::Files { .. } => self.report.input_records += metrics.records_in,
                Source::Stage(id) if matches!(plan.stages[id].target, Target::Store) => {
                    metrics.groups = 0;
                }
                Source::Stage(_) => {}
            }
            let totals = self.stages.entry(pipeline.stage).or_default();
            totals.metrics.add(metrics);
        }
        let limit = self.context.settings.max_bad_records;
        if limit == 0 {
            return Ok(());
        }
        let line_offsets = compute_line_offsets(job);
        let mut writer = BadRecordWriter::new(&self.bad_records);
        event::read_events(&job.event_files, |task_index, event| {
            let pipeline = job.manifest.get_pipeline(task_index);
            let (TaskEvent::BadRecord(mut record), Some(pipeline)) = (event, pipeline) else {
                return Ok(());
            };
            record.line = record.line.map(|line| line + line_offsets[task_index]);
            self.bad_record_count += 1;
            if self.bad_record_count > limit {
                return Err(Error::from(RecordError {
                    record,
                    exceeded_limit: Some(limit),
                }));
            }
            let round = self.stages[&pipeline.stage].rounds;
            let sort_key = (pipeline.stage as u64) << 48 | round << 16 | pipeline.index as u64;
            writer.write_record(sort_key, &record)
        })?;
        writer.finish()
    }

    pub(super) fn finish(mut self) -> Result<(Report, RejectLog<'a>)> {
        let mut report = self.report;
        for (id, totals) in self.stages {
            let stage = &self.context.plan.stages[id];
            if matches!(stage.target, Target::Output(_)) {
                report.output_records += totals.metrics.records_out;
            }
            report.stages.push(StageReport {
                rounds: totals.rounds,
                elapsed: totals.elapsed,
                ..StageReport::new(stage.label(), &totals.metrics)
            });
            report.add_counters(totals.metrics.counters);
        }
        read_bad_records(self.bad_records, |record| {
            self.reject_log.add(record, &mut report)
        })?;
        Ok((report, self.reject_log))
    }
}

/// Returns, for each map task, the number of lines of its file that precede its split.
fn compute_line_offsets(job: &CompletedJob) -> Vec<u64> {
    let mut line_count = 0;
    let tasks = job.manifest.map_tasks.iter().zip(&job.summaries);
    let offsets = tasks.map(|(task, summary)| {
        let offset = if task.is_later_split() { line_count } else { 0 };
        line_count = offset + summary.line_count;
        offset
    });
    offsets.collect()
}
