//! Running one stage: opening its destination, dividing the memory, and running its pipelines.

use std::sync::Arc;
use std::time::Instant;

use super::budget::MemoryBudget;
use super::checkpoint::format::StageTotals;
use super::engine::Engine;
use super::pipeline::{MapTasks, PipelineExecution, ReduceTasks, Tasks};
use crate::error::Result;
use crate::format::reads::Reads;
use crate::input::ReadOptions;
use crate::input::split_queue::SplitQueue;
use crate::metrics::TaskMetrics;
use crate::operator::terminal::OperatorOutput;
use crate::operator::throttle::LongPairThrottle;
use crate::operator::worker::WorkerContext;
use crate::output::options::PartKind;
use crate::output::partition_writer::PartitionWriter;
use crate::plan::PipelinePlan;
use crate::plan::schedule::StageExecutor;
use crate::plan::{SinkHandle, Source, StageId, Target};
use crate::report::StageReport;
use crate::runner::bad_records::read_bad_records;
use crate::runner::task::BadRecordLimit;
use crate::shuffle::parts::Partitioning;
use crate::shuffle::store::StoreSink;
use crate::shuffle::writer::ShuffleWriter;

/// A stage's [`Target`], opened for writing.
enum Destination {
    Shuffle {
        writer: Arc<ShuffleWriter>,
        has_combiner: bool,
    },
    Store(Arc<ShuffleWriter>),
    Parts(Arc<PartitionWriter>),
    UserSink(Arc<dyn SinkHandle>),
}

/// A running stage, with the totals of its finished pipelines.
struct StageRun {
    id: StageId,
    destination: Destination,
    task_count: u64,
    /// The part of `metrics.records_in` that was read from input files.
    input_records: u64,
    metrics: TaskMetrics,
}

impl Engine<'_> {
    pub(super) fn run_stage(&mut self, id: StageId, releasable_stages: &[StageId]) -> Result<()> {
        let start_time = Instant::now();
        let stage = &self.plan.stages[id];
        let mut run = StageRun {
            id,
            destination: self.open_destination(id)?,
            task_count: 0,
            input_records: 0,
            metrics: TaskMetrics::default(),
        };
        for pipeline_plan in &stage.pipelines {
            match &pipeline_plan.source {
                Source::Files { name, reads } => {
                    self.map_files(&mut run, pipeline_plan, name, reads)?;
                }
                Source::Stage(source) => self.reduce_stage(&mut run, pipeline_plan, *source)?,
            }
        }
        for &releasable in releasable_stages {
            self.release_result(releasable)?;
        }
        let mut report = StageReport::new(stage.label(), &run.metrics);
        self.close_destination(id, run.destination, &mut report)?;
        self.load_side_data(id, report.records_out)?;
        report.elapsed = start_time.elapsed();
        let stage_reports = &mut self.report.stages;
        if let Some(&index) = self.report_indices.get(&id) {
            stage_reports[index].add_round(report);
        } else {
            self.report_indices.insert(id, stage_reports.len());
            stage_reports.push(report);
        }
        let totals = StageTotals {
            input_records: run.input_records,
            input_bytes: run.metrics.input_bytes,
            skipped_rows: run.metrics.skipped_rows,
            counters: run.metrics.counters,
        };
        self.add_stage_totals(id, totals)
    }

    fn open_destination(&self, id: StageId) -> Result<Destination> {
        let settings = self.settings;
        let stage = &self.plan.stages[id];
        let part_count = settings.parts.unwrap_or(1);
        Ok(match &stage.target {
            Target::Shuffle(spec) => {
                let partitioning = if self.plan.is_output_shuffle(id) {
                    Partitioning::new(part_count, settings.total_order, spec.partitioner.clone())
                } else {
                    Partitioning::Single
                };
                let cancel = self.context.cancel.clone();
                let temp_dir = self.temp_dir.clone();
                Destination::Shuffle {
                    writer: ShuffleWriter::new(spec.order, partitioning, temp_dir, cancel),
                    has_combiner: spec.combines,
                }
            }
            Target::Store => Destination::Store(self.create_unpartitioned_shuffle()),
            Target::Output(sink_name) => {
                let output = (self.output.as_ref()).expect("a plan that writes rows has an output");
                if settings.write.dir.is_none() {
                    self.context.progress.begin_results_on_stdout();
                }
                let (part_count, kind) = match self.plan.find_output_shuffle(stage) {
                    Some(_) => (part_count, PartKind::Reduce),
                    None => (1, PartKind::Map),
                };
                let memory = self.get_free_budget().output_bytes();
                Destination::Parts(output.create_partition_writer(
                    sink_name.as_deref(),
                    &stage.column_names,
                    part_count,
                    kind,
                    memory,
                )?)
            }
            Target::UserSink(sink) => Destination::UserSink(sink.clone()),
        })
    }

    fn close_destination(
        &mut self,
        id: StageId,
        destination: Destination,
        report: &mut StageReport,
    ) -> Result<()> {
        match destination {
            Destination::Shuffle { writer, .. } | Destination::Store(writer) => {
                self.context.progress.start("sort".into(), false, None);
                let spills = self.finish_shuffle(id, writer)?;
                report.spills = spills.run_count;
                report.spilled_bytes = spills.bytes;
                return Ok(());
            }
            Destination::Parts(parts) => self.report.output_bytes += parts.finish()?,
            Destination::UserSink(_) => {}
        }
        self.report.output_records += report.records_out;
        Ok(())
    }

    fn map_files(
        &mut self,
        run: &mut StageRun,
        pipeline_plan: &PipelinePlan,
        source_name: &Option<String>,
        reads: &Reads,
    ) -> Result<()> {
        let budget = self.get_free_budget();
        let options = ReadOptions {
            has_ordered_sink: matches!(
                run.destination,
                Destination::Parts(_) | Destination::UserSink(_)
            ),
            ..self.settings.read.clone()
        };
        let listing = &self.listings[source_name];
        let splits = SplitQueue::new(
            listing,
            reads,
            &options,
            budget.worker_count,
            budget.input_bytes(),
            &self.context.cancel,
        )?;
        let label = pipeline_plan.label();
        self.context
            .progress
            .start(label, true, listing.total_bytes());
        let bad_records = self.create_unpartitioned_shuffle();
        let max_bad_records = self.settings.max_bad_records;
        let tasks = Tasks::Map(MapTasks {
            splits: &splits,
            bad_record_limit: BadRecordLimit::new(max_bad_records, self.report.bad_records),
            bad_records: &bad_records,
        });
        let budget = budget.reserve(splits.reserved_bytes());
        let metrics = self.run_pipeline(run, pipeline_plan, tasks, budget)?;
        if max_bad_records > 0 {
            read_bad_records(bad_records, |record| self.log_bad_record(run.id, record))?;
        }
        run.input_records += metrics.records_in;
        run.task_count += splits.task_count();
        run.metrics.add(metrics);
        Ok(())
    }

    fn reduce_stage(
        &self,
        run: &mut StageRun,
        pipeline_plan: &PipelinePlan,
        source: StageId,
    ) -> Result<()> {
        let shuffle = &self.results[&source];
        let is_store = matches!(self.plan.stages[source].target, Target::Store);
        let range_count = shuffle.range_count() as u64;
        let label = pipeline_plan.label();
        self.context.progress.start(label, false, Some(range_count));
        let reader_bytes = self.budget.shuffle_reader_bytes();
        let tasks = Tasks::Reduce(ReduceTasks {
            shuffle,
            is_store,
            reader_bytes,
            next_range: 0.into(),
        });
        let reserved_bytes = self.get_retained_bytes() + reader_bytes * self.budget.worker_count;
        let budget = self.budget.reserve(reserved_bytes);
        let mut metrics = self.run_pipeline(run, pipeline_plan, tasks, budget)?;
        if is_store {
            metrics.groups = 0;
        }
        run.task_count += range_count;
        run.metrics.add(metrics);
        Ok(())
    }

    /// `budget` is what the pipeline's source leaves for its destination.
    fn run_pipeline(
        &self,
        run: &StageRun,
        pipeline_plan: &PipelinePlan,
        tasks: Tasks<'_>,
        budget: MemoryBudget,
    ) -> Result<TaskMetrics> {
        let throttle = LongPairThrottle::new(budget.long_pair_bytes(), budget.per_worker_bytes());
        let budget = budget.reserve(budget.long_pair_bytes());
        let table_bytes = match run.destination {
            Destination::Shuffle { has_combiner, .. } if has_combiner => {
                budget.per_worker_bytes() / 2
            }
            _ => 0,
        };
        let buffer_bytes = budget.per_worker_bytes() - table_bytes;
        tracing::debug!(
            stage = run.id,
            table_bytes,
            buffer_bytes,
            "divided each worker's memory"
        );
        let tolerates_bad_records =
            self.settings.max_bad_records > 0 && matches!(tasks, Tasks::Map(_));
        let create_worker = |worker_index| WorkerContext {
            throttle: Some(throttle.admit_worker(worker_index)),
            table_bytes,
            resident_limit: self.resident_limit,
            tolerates_bad_records,
            temp: self.temp_dir.clone(),
            cancel: self.context.cancel.clone(),
            sides: self.sides.clone(),
            expected_input_ratio: None.into(),
            metrics: Default::default(),
        };
        let create_output = || match &run.destination {
            Destination::Shuffle { writer, .. } => {
                OperatorOutput::Pairs(writer.create_sink(buffer_bytes))
            }
            Destination::Store(writer) => {
                OperatorOutput::Pairs(Box::new(StoreSink::new(writer.create_sink(buffer_bytes))))
            }
            Destination::Parts(parts) => OperatorOutput::Rows(Box::new(parts.writer())),
            Destination::UserSink(_) => OperatorOutput::None,
        };
        let abort_destination = || match &run.destination {
            Destination::Parts(parts) => parts.abort(),
            Destination::UserSink(sink) => sink.abort(),
            Destination::Shuffle { .. } | Destination::Store(_) => {}
        };
        let execution = PipelineExecution {
            pipeline_plan,
            tasks,
            first_task: run.task_count,
            create_worker: &create_worker,
            create_output: &create_output,
            abort_destination: &abort_destination,
            progress: &self.context.progress,
        };
        execution.run()
    }
}
