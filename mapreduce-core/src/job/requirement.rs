//! The conditions under which a setting takes effect.

use crate::plan::{Plan, Stage, Target};
use crate::runner::config::Settings;
use crate::runner::options::Runner;

/// Something that a run must have for a setting to take effect.
#[derive(Clone, Copy)]
pub(crate) enum Requirement {
    /// The job writes rows, to files or to standard output.
    RowOutput,
    OutputDirectory,
    /// Every output reads a shuffle, whose partitions become its part files.
    FinalShuffle,
    /// No output's shuffle has a partitioner of the user's.
    DefaultPartitioner,
    /// The flow has a checkpoint.
    Checkpoint,
    LocalRunner,
    /// The runner is Hadoop or EMR.
    ClusterRunner,
    EmrRunner,
}

impl Requirement {
    /// Whether a run on `runner` can meet this requirement.
    pub(crate) fn allows_runner(self, runner: Runner) -> bool {
        match self {
            Self::LocalRunner => runner == Runner::Local,
            Self::ClusterRunner => runner != Runner::Local,
            Self::EmrRunner => runner == Runner::Emr,
            _ => true,
        }
    }

    /// The cause and the remedy, if a run of `plan` with `settings` does not meet this requirement.
    pub(super) fn violation(self, plan: &Plan, settings: &Settings) -> Option<&'static str> {
        let allows_runner = self.allows_runner(settings.cluster.runner);
        let has_partitioner = |stage| {
            let target = plan
                .find_output_shuffle(stage)
                .map(|id| &plan.stages[id].target);
            matches!(target, Some(Target::Shuffle(spec)) if spec.partitioner.is_some())
        };
        let (is_met, reason) = match self {
            Self::RowOutput => (
                plan.output_count() > 0,
                "`collect`, `run_on` and a custom `Sink` write no part files; remove the setting, or write the results with `run`",
            ),
            Self::OutputDirectory => (
                settings.write.dir.is_some(),
                "the job has no output directory; give one with `-o DIR`",
            ),
            Self::FinalShuffle => (
                can_partition_outputs(plan, settings),
                "the results do not pass through a shuffle, which partitions and sorts them by key; remove `map_only`, or end the flow with `sort()`",
            ),
            Self::DefaultPartitioner => (
                !plan.stages.iter().any(has_partitioner),
                "the job's partitioner already chooses each key's part; remove one of the two",
            ),
            Self::Checkpoint => (
                !plan.checkpoints.is_empty(),
                "the job has no checkpoint; add one with `Flow::checkpoint`",
            ),
            Self::LocalRunner => (allows_runner, "it requires `--runner local`"),
            Self::ClusterRunner => (allows_runner, "it requires `--runner hadoop` or `emr`"),
            Self::EmrRunner => (allows_runner, "it requires `--runner emr`"),
        };
        (!is_met).then_some(reason)
    }
}

fn can_partition_outputs(plan: &Plan, settings: &Settings) -> bool {
    let is_shuffle = |stage: &Stage| matches!(stage.target, Target::Shuffle(_));
    if settings.partitions_output() {
        let mut outputs = plan.stages.iter().filter(|stage| stage.is_output());
        outputs.all(|stage| plan.find_output_shuffle(stage).is_some())
    } else {
        // A local run writes one part anyway. On a cluster, `parts` is also the reducer count.
        settings.cluster.runner == Runner::Local || plan.stages.iter().any(is_shuffle)
    }
}
