//! A job as a runner sees it: stages that exchange bytes, with the types erased.
//!
//! ```text
//!  stage 0                                  stage 1
//!  pipeline: files "visits" ─ map ─┐
//!                                  ├▶ shuffle ─▶ pipeline: reduce ─ map ─▶ output
//!  pipeline: files "users"  ─ map ─┘
//! ```
//!
//! A stage's pipelines run one after another, into one target. The operators of a pipeline are
//! fused: a reducer feeds the next job's mapper with nothing stored between them. Where order
//! matters, all the pairs of one pipeline come before those of the next; joins rely on that.
//!
//! A loop's stages are in the plan once, however often they run, so any process can find a pipeline
//! by its stage and index. A runner implements [`schedule::StageExecutor`], which
//! [`Plan::execute`] calls in the order of the schedule.

mod explain;
pub(crate) mod fingerprint;
pub(crate) mod grouping;
pub(crate) mod interceptor;
pub(crate) mod params;
pub(crate) mod pipeline;
pub(crate) mod planner;
pub(crate) mod schedule;
pub(crate) mod side_file;
mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use crate::error::Result;
use crate::format::reads::Reads;
use crate::format::ser::columns::ColumnNames;
use crate::operator::pipeline::Pipeline;
use crate::operator::side::SideLoader;
use crate::operator::terminal::OperatorOutput;
use crate::operator::worker::WorkerContext;
use crate::shuffle::ValueOrder;
use crate::shuffle::parts::Partitioner;

/// An index into [`Plan::stages`].
pub(crate) type StageId = usize;

/// A stage that is side data, and the index of one of its values.
pub(crate) type SideValueId = (StageId, usize);

/// Stages, each after those that it reads. The same program and settings give the same plan.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) stages: Vec<Stage>,
    schedule: Vec<ScheduleNode>,
    /// The loader of each store that is side data. No pipeline has such a store as its source.
    pub(crate) sides: BTreeMap<StageId, SideLoader>,
    /// The stores from which a rerun can resume, with their names. None is in a loop.
    pub(crate) checkpoints: BTreeMap<StageId, String>,
    /// The path of each `SideFile` on the command line or used by a setup, as the user gave it.
    pub(crate) side_files: BTreeSet<PathBuf>,
    /// The `Debug` text of the parameter values, in the order in which the job used them.
    pub(crate) params: Vec<String>,
    /// Whether `Job::main` parsed the process's arguments, so that `params` has all that matter.
    pub(crate) has_command_line: bool,
    /// When planning started, and so before any setup function read a file.
    pub(crate) start_time: Option<SystemTime>,
}

pub(crate) struct Stage {
    pub(crate) pipelines: Vec<PipelinePlan>,
    pub(crate) target: Target,
    /// Empty unless the target is an output.
    pub(crate) column_names: ColumnNames,
    /// The names of the key and value types that reach the target.
    type_names: [&'static str; 2],
}

/// A source and the first operators after it. `Tail` is the part that is still missing.
pub(crate) struct PartialPipeline<Tail> {
    pub(crate) source: Source,
    /// The names of the operators, for reports. One that only converts has no name.
    operator_names: Vec<String>,
    /// The keys of [`Plan::sides`] that `build` expects in [`WorkerContext::sides`].
    pub(crate) sides: Vec<StageId>,
    /// Applies if the pairs of the last operator are written. Appending an operator clears it.
    column_names: ColumnNames,
    pub(crate) build: BuildPipeline<Tail>,
}

/// Instantiates a pipeline's operators for one worker, in front of `Tail`.
type BuildPipeline<Tail> = Arc<dyn Fn(&Rc<WorkerContext>, Tail) -> Box<dyn Pipeline> + Send + Sync>;

/// A pipeline that lacks only the output that a runner supplies.
pub(crate) type PipelinePlan = PartialPipeline<OperatorOutput>;

#[derive(Clone)]
pub(crate) enum Source {
    /// The records of the inputs that have this name.
    Files { name: Option<String>, reads: Reads },
    /// The groups of an earlier stage: one for each key of a shuffle, or for each pair of a store.
    Stage(StageId),
}

#[derive(Clone)]
pub(crate) enum Target {
    /// Pairs are grouped and sorted by key. Exactly one pipeline reads them.
    Shuffle(ShuffleSpec),
    /// Pairs are materialized in their order, for any number of pipelines.
    Store,
    /// Rows go to the job's output, or to the directory of this name inside it.
    Output(Option<String>),
    /// The last operator passes its pairs to the program.
    UserSink(Arc<dyn SinkHandle>),
}

#[derive(Clone)]
pub(crate) struct ShuffleSpec {
    pub(crate) order: ValueOrder,
    /// Whether the stage's pipelines end in a combining table.
    pub(crate) combines: bool,
    /// The user's partitioner. It applies only to an [output shuffle](Plan::is_output_shuffle).
    pub(crate) partitioner: Option<Partitioner>,
}

/// The runner's handle on a destination in the program.
pub(crate) trait SinkHandle: Send + Sync {
    /// Wakes the workers that are blocked until earlier tasks have been delivered.
    fn abort(&self) {}

    /// Called once every stage of the job has succeeded.
    fn commit(&self) -> Result<()> {
        Ok(())
    }
}

/// One entry of a plan's schedule.
#[derive(Debug)]
enum ScheduleNode {
    Stage(StageId),
    Loop(Loop),
}

/// Stages that run once in each round. Loop-invariant stages are scheduled before the loop.
#[derive(Debug)]
struct Loop {
    /// The store that `body` reads. Its own stage fills it for the first round, and `next_state`
    /// replaces it after each, so that it ends as the loop's result.
    state: StageId,
    body: Vec<ScheduleNode>,
    next_state: StageId,
    /// The number of rounds; with a `condition`, their maximum.
    rounds: usize,
    /// Side data of type `bool`, which ends the loop after the round in which it is true.
    condition: Option<SideValueId>,
}

impl<Tail> PartialPipeline<Tail> {
    /// The names of the operators, such as `map, combine`.
    pub(crate) fn label(&self) -> String {
        self.operator_names.join(", ")
    }

    /// The stages that the pipeline reads, as its source or as side data.
    fn dependencies(&self) -> impl Iterator<Item = StageId> {
        let source = match self.source {
            Source::Stage(id) => Some(id),
            Source::Files { .. } => None,
        };
        source.into_iter().chain(self.sides.iter().copied())
    }
}

impl Stage {
    /// The earlier stages that this one reads, as sources or as side data.
    pub(crate) fn dependencies(&self) -> impl Iterator<Item = StageId> {
        self.pipelines.iter().flat_map(PipelinePlan::dependencies)
    }

    /// The labels of the stage's pipelines, such as `map + read, combine`.
    pub(crate) fn label(&self) -> String {
        Vec::from_iter(self.pipelines.iter().map(PipelinePlan::label)).join(" + ")
    }

    pub(crate) fn is_output(&self) -> bool {
        matches!(self.target, Target::Output(_))
    }
}

impl Plan {
    /// The number of stages that write rows.
    pub(crate) fn output_count(&self) -> usize {
        self.stages.iter().filter(|stage| stage.is_output()).count()
    }

    /// The shuffle whose partitions become the part files of `stage`. An output with any other
    /// source has a single part, in the order of its pipelines and their tasks.
    pub(crate) fn find_output_shuffle(&self, stage: &Stage) -> Option<StageId> {
        if let [pipeline] = stage.pipelines.as_slice()
            && let Source::Stage(id) = pipeline.source
            && let Target::Shuffle(_) = self.stages[id].target
        {
            return stage.is_output().then_some(id);
        }
        None
    }

    /// Whether an output reads `shuffle`, so that `--parts` and `--total-order` apply to it.
    pub(crate) fn is_output_shuffle(&self, shuffle: StageId) -> bool {
        let mut stages = self.stages.iter();
        stages.any(|stage| self.find_output_shuffle(stage) == Some(shuffle))
    }
}
