//! Running one pipeline on every worker.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::failure::{FINISH_TASK, FailureTracker};
use crate::error::Result;
use crate::input::split_queue::SplitQueue;
use crate::metrics::TaskMetrics;
use crate::operator::pipeline::{Pipeline, Signal};
use crate::operator::terminal::OperatorOutput;
use crate::operator::worker::WorkerContext;
use crate::plan::PipelinePlan;
use crate::runner::bad_records::BadRecordWriter;
use crate::runner::progress::Progress;
use crate::runner::task::{BadRecordLimit, catch_worker_panic, map_batch, run_task};
use crate::shuffle::finished::FinishedShuffle;
use crate::shuffle::store::StoreReader;
use crate::shuffle::writer::ShuffleWriter;
use crate::util::parallel;

/// The tasks of a pipeline, which workers claim in order.
pub(super) enum Tasks<'a> {
    Map(MapTasks<'a>),
    Reduce(ReduceTasks<'a>),
}

/// One task for each input split.
pub(super) struct MapTasks<'a> {
    pub(super) splits: &'a SplitQueue,
    pub(super) bad_record_limit: BadRecordLimit,
    pub(super) bad_records: &'a Arc<ShuffleWriter>,
}

/// One task for each key range of an earlier stage's result.
pub(super) struct ReduceTasks<'a> {
    pub(super) shuffle: &'a FinishedShuffle,
    pub(super) is_store: bool,
    /// The memory for each worker's reader.
    pub(super) reader_bytes: usize,
    pub(super) next_range: AtomicUsize,
}

pub(super) struct PipelineExecution<'a> {
    pub(super) pipeline_plan: &'a PipelinePlan,
    pub(super) tasks: Tasks<'a>,
    /// The number, within the stage, of the pipeline's first task.
    pub(super) first_task: u64,
    /// Takes the index of the worker.
    pub(super) create_worker: &'a (dyn Fn(usize) -> WorkerContext + Sync),
    pub(super) create_output: &'a (dyn Fn() -> OperatorOutput + Sync),
    pub(super) abort_destination: &'a (dyn Fn() + Sync),
    pub(super) progress: &'a Progress,
}

/// Records a worker's current task, and fails if that task is to be abandoned.
type EnterTask<'a> = &'a dyn Fn(u64) -> Result<()>;

impl PipelineExecution<'_> {
    pub(super) fn run(&self) -> Result<TaskMetrics> {
        let worker_count = match self.tasks {
            Tasks::Map(_) => parallel::get_thread_count(),
            Tasks::Reduce(ReduceTasks { shuffle, .. }) => {
                shuffle.max_reader_count.min(shuffle.range_count())
            }
        };
        let failures = FailureTracker::new(worker_count, self.abort_destination);
        let worker_metrics = parallel::map(0..worker_count, |worker_index| {
            let worker = Rc::new((self.create_worker)(worker_index));
            let enter_task = |task| failures.enter_task(worker_index, task);
            let result = catch_worker_panic(|| self.run_worker(&worker, &enter_task));
            failures.finish_worker(worker_index, result);
            worker.metrics.take()
        });
        failures.into_result()?;
        let mut total = TaskMetrics::default();
        for metrics in worker_metrics {
            total.add(metrics);
        }
        Ok(total)
    }

    fn run_worker(&self, worker: &Rc<WorkerContext>, enter_task: EnterTask<'_>) -> Result<()> {
        enter_task(0)?;
        let mut pipeline = (self.pipeline_plan.build)(worker, (self.create_output)());
        match &self.tasks {
            Tasks::Map(tasks) => self.map_splits(tasks, worker, &mut *pipeline, enter_task)?,
            Tasks::Reduce(tasks) => {
                self.reduce_ranges(tasks, worker, &mut *pipeline, enter_task)?
            }
        }
        enter_task(FINISH_TASK)?;
        pipeline.handle_signal(Signal::Finish)
    }

    fn map_splits(
        &self,
        tasks: &MapTasks<'_>,
        worker: &WorkerContext,
        pipeline: &mut dyn Pipeline,
        enter_task: EnterTask<'_>,
    ) -> Result<()> {
        let mut reader = tasks.splits.reader();
        let mut bad_records = BadRecordWriter::new(tasks.bad_records);
        let worker_count = parallel::get_thread_count() as f64;
        let expected_bytes = (tasks.splits.bytes()).map(|bytes| bytes as f64 / worker_count);
        while let Some(task) = reader.next_task() {
            enter_task(task)?;
            self.run_throttled_task(worker, pipeline, task, 0, |pipeline| {
                while let Some(batch) = reader.next_batch()? {
                    enter_task(task)?;
                    let log = |record| bad_records.write_record(task, &record);
                    map_batch(pipeline, worker, &batch, 0, &tasks.bad_record_limit, log)?;
                    if let read_bytes @ 1.. = worker.metrics.borrow().input_bytes {
                        let ratio = expected_bytes.map(|bytes| bytes / read_bytes as f64);
                        worker.expected_input_ratio.set(ratio);
                    }
                    self.progress.advance(batch.input_bytes);
                }
                Ok(())
            })?;
        }
        bad_records.finish()
    }

    fn reduce_ranges(
        &self,
        tasks: &ReduceTasks<'_>,
        worker: &WorkerContext,
        pipeline: &mut dyn Pipeline,
        enter_task: EnterTask<'_>,
    ) -> Result<()> {
        let mut reader = tasks.shuffle.create_reader(tasks.reader_bytes);
        if tasks.is_store {
            reader = Box::new(StoreReader::new(reader));
        }
        loop {
            let range = tasks.next_range.fetch_add(1, Ordering::Relaxed);
            if range >= tasks.shuffle.range_count() {
                return Ok(());
            }
            enter_task(range as u64)?;
            let part = tasks.shuffle.get_part(range);
            self.run_throttled_task(worker, pipeline, range as u64, part, |pipeline| {
                reader.open(range)?;
                pipeline.reduce_groups(&mut *reader)
            })?;
            self.progress.advance(1);
        }
    }

    fn run_throttled_task(
        &self,
        worker: &WorkerContext,
        pipeline: &mut dyn Pipeline,
        task: u64,
        part: usize,
        feed_input: impl FnOnce(&mut dyn Pipeline) -> Result<()>,
    ) -> Result<()> {
        let throttle = (worker.throttle.as_ref()).expect("a local worker has a throttle");
        throttle.begin_task(task);
        run_task(pipeline, self.first_task + task, part, feed_input)?;
        throttle.end_task();
        Ok(())
    }
}
