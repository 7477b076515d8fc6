//! Running a plan on samples, on one thread, so that two runs differ only by their variation.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::operators::{CheckState, Variation};
use super::sample::Sample;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::operator::pipeline::{Pipeline, Signal};
use crate::operator::resident_limit::ResidentLimit;
use crate::operator::side::{SideData, SideDataMap};
use crate::operator::terminal::{OperatorOutput, PairSink};
use crate::operator::worker::WorkerContext;
use crate::plan::schedule::StageExecutor;
use crate::plan::{PipelinePlan, Plan, Source, StageId, Target};
use crate::runner::config::Settings;
use crate::runner::inputs;
use crate::runner::local::stored::LocalStore;
use crate::runner::task::{BadRecordLimit, catch_worker_panic, map_batch, run_task};
use crate::shuffle::ValueOrder;
use crate::shuffle::finished::FinishedShuffle;
use crate::shuffle::parts::Partitioning;
use crate::shuffle::store::{StoreReader, StoreSink};
use crate::shuffle::writer::ShuffleWriter;
use crate::util::buffer::ByteStringArray;
use crate::util::temp::TempDir;

/// A shuffle buffer that no run fills.
const NO_SPILL_BYTES: usize = 64 << 20;
/// The size of the combining table and of the shuffle buffer in [`Variation::Spilled`].
const FORCE_SPILL_BYTES: usize = 64 << 10;
const SHUFFLE_READER_BYTES: usize = 4 << 20;

/// What all the runs of a check share.
pub(super) struct CheckRunner<'a> {
    pub(super) plan: &'a Plan,
    pub(super) state: &'a Arc<CheckState>,
    max_bad_records: u64,
    cancel: &'a Cancel,
    temp_dir: Arc<TempDir>,
    /// By stage and pipeline index.
    samples: BTreeMap<(StageId, usize), Sample>,
}

impl<'a> CheckRunner<'a> {
    pub(super) fn new(
        plan: &'a Plan,
        settings: &Settings,
        cancel: &'a Cancel,
        state: &'a Arc<CheckState>,
    ) -> Result<Self> {
        let listings = inputs::list_sources(plan, settings, settings.memory)?;
        let mut samples = BTreeMap::new();
        for (id, stage) in plan.stages.iter().enumerate() {
            for (index, pipeline) in stage.pipelines.iter().enumerate() {
                if let Source::Files { name, reads } = &pipeline.source {
                    let sample = Sample::read(&listings[name], reads, &settings.read, cancel)?;
                    samples.insert((id, index), sample);
                }
            }
        }
        Ok(Self {
            plan,
            state,
            max_bad_records: settings.max_bad_records,
            cancel,
            temp_dir: Arc::new(TempDir::new(settings.temp_dir.as_deref())?),
            samples,
        })
    }

    /// For each sample, the number of records that a run with `record_limit` reads.
    pub(super) fn iter_record_counts(&self, record_limit: usize) -> impl Iterator<Item = usize> {
        let samples = self.samples.values();
        samples.map(move |sample| sample.record_count.min(record_limit))
    }

    /// Runs the plan on up to `record_limit` records of each sample.
    pub(super) fn run_plan(&self, variation: Variation, record_limit: usize) -> Result<()> {
        self.state.0.lock().variation = variation;
        let mut executor = CheckExecutor {
            runner: self,
            variation,
            record_limit,
            bad_record_limit: BadRecordLimit::new(self.max_bad_records, 0),
            results: BTreeMap::new(),
            sides: SideDataMap::new(),
        };
        catch_worker_panic(|| self.plan.execute(&mut executor))
    }
}

struct CheckExecutor<'a> {
    runner: &'a CheckRunner<'a>,
    variation: Variation,
    record_limit: usize,
    bad_record_limit: BadRecordLimit,
    results: BTreeMap<StageId, FinishedShuffle>,
    sides: SideDataMap,
}

/// The destination of a stage's pipelines.
struct StageOutput<'a> {
    target: &'a Target,
    writer: Arc<ShuffleWriter>,
    next_task: u64,
}

impl CheckExecutor<'_> {
    fn create_operator_output(&self, output: &StageOutput<'_>) -> OperatorOutput {
        let buffer_bytes = match self.variation {
            Variation::Spilled => FORCE_SPILL_BYTES,
            _ => NO_SPILL_BYTES,
        };
        let create_sink = || {
            let state = self.runner.state.clone();
            let sink = output.writer.create_sink(buffer_bytes);
            Box::new(MeteredSink { state, sink })
        };
        match output.target {
            Target::Shuffle(_) => OperatorOutput::Pairs(create_sink()),
            Target::Store => OperatorOutput::Pairs(Box::new(StoreSink::new(create_sink()))),
            Target::Output(_) | Target::UserSink(_) => OperatorOutput::None,
        }
    }

    /// Runs one task for each of `inputs`.
    fn run_tasks<T>(
        &self,
        pipeline_plan: &PipelinePlan,
        output: &mut StageOutput<'_>,
        inputs: impl Iterator<Item = T>,
        mut feed_input: impl FnMut(T, &mut dyn Pipeline, &WorkerContext) -> Result<()>,
    ) -> Result<()> {
        let worker = Rc::new(WorkerContext {
            table_bytes: FORCE_SPILL_BYTES,
            resident_limit: ResidentLimit::new(usize::MAX, 1),
            throttle: None,
            tolerates_bad_records: self.runner.max_bad_records > 0,
            temp: self.runner.temp_dir.clone(),
            cancel: self.runner.cancel.clone(),
            sides: self.sides.clone(),
            expected_input_ratio: None.into(),
            metrics: Default::default(),
        });
        let mut pipeline = (pipeline_plan.build)(&worker, self.create_operator_output(output));
        for input in inputs {
            run_task(&mut *pipeline, output.next_task, 0, |pipeline| {
                feed_input(input, pipeline, &worker)
            })?;
            output.next_task += 1;
            if self.variation == Variation::WorkerPerTask {
                pipeline.handle_signal(Signal::Finish)?;
                pipeline = (pipeline_plan.build)(&worker, self.create_operator_output(output));
            }
        }
        pipeline.handle_signal(Signal::Finish)
    }
}

impl StageExecutor for CheckExecutor<'_> {
    fn execute_stage(&mut self, id: StageId, _: &[StageId]) -> Result<()> {
        let CheckRunner { plan, cancel, .. } = *self.runner;
        let target = &plan.stages[id].target;
        let order = match target {
            Target::Shuffle(spec) => spec.order,
            _ => ValueOrder::Any,
        };
        let temp_dir = self.runner.temp_dir.clone();
        let mut output = StageOutput {
            target,
            writer: ShuffleWriter::new(order, Partitioning::Single, temp_dir, cancel.clone()),
            next_task: 0,
        };
        for (index, pipeline_plan) in plan.stages[id].pipelines.iter().enumerate() {
            if let Source::Stage(source) = pipeline_plan.source {
                let mut reader = self.results[&source].create_reader(SHUFFLE_READER_BYTES);
                if let Target::Store = plan.stages[source].target {
                    reader = Box::new(StoreReader::new(reader));
                }
                let ranges = 0..self.results[&source].range_count();
                self.run_tasks(pipeline_plan, &mut output, ranges, |range, pipeline, _| {
                    reader.open(range)?;
                    pipeline.reduce_groups(&mut *reader)
                })?;
            } else {
                let batches = self.runner.samples[&(id, index)].take_batches(self.record_limit);
                let limit = &self.bad_record_limit;
                let feed_batch =
                    |(batch, start), pipeline: &mut dyn Pipeline, worker: &WorkerContext| {
                        map_batch(pipeline, worker, batch, start, limit, |_| Ok(()))
                    };
                self.run_tasks(pipeline_plan, &mut output, batches, feed_batch)?;
            }
        }
        let retainable_bytes = match self.variation {
            Variation::Spilled => 0,
            _ => usize::MAX,
        };
        let (shuffled, _) = (output.writer).finish(retainable_bytes, SHUFFLE_READER_BYTES)?;
        if let Some(load) = plan.sides.get(&id) {
            let store = LocalStore {
                shuffled: &shuffled,
                pair_count: None,
                reader_bytes: SHUFFLE_READER_BYTES,
                cancel,
            };
            self.sides.insert(id, load(&store)?);
        }
        self.results.insert(id, shuffled);
        Ok(())
    }

    fn release_result(&mut self, stage: StageId) -> Result<()> {
        self.results.remove(&stage);
        Ok(())
    }

    fn get_side_data(&mut self, stage: StageId) -> Result<SideData> {
        Ok(self.sides[&stage].clone())
    }

    fn rename_result(&mut self, from: StageId, to: StageId) -> Result<()> {
        let store = self.results.remove(&from);
        self.results.extend(store.map(|store| (to, store)));
        Ok(())
    }
}

/// Counts the shuffled pairs against the run's size limit.
struct MeteredSink {
    state: Arc<CheckState>,
    sink: Box<dyn PairSink>,
}

impl PairSink for MeteredSink {
    fn write(&mut self, keys: &ByteStringArray, values: &ByteStringArray) -> Result<()> {
        let bytes = keys.bytes().len() + values.bytes().len();
        self.state.reserve_bytes(keys.len(), bytes)?;
        self.sink.write(keys, values)
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        self.sink.handle_signal(signal)
    }
}
