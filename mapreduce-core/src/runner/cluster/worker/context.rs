//! What the parts of a running task share.

use std::path::PathBuf;

use crate::cancel::Cancel;
use crate::plan::{Plan, ShuffleSpec, Target};
use crate::runner::cluster::manifest::{JobManifest, ReducePhase};
use crate::runner::config::Settings;
use crate::storage::hadoop_shell::HadoopShell;

pub(super) struct TaskContext<'a> {
    pub(super) plan: &'a Plan,
    pub(super) settings: &'a Settings,
    pub(super) cancel: &'a Cancel,
    pub(super) manifest: &'a JobManifest,
    pub(super) task_index: usize,
    pub(super) memory_bytes: usize,
    /// The local directory whose contents the task adds to the job's output directory.
    pub(super) output_directory: PathBuf,
    pub(super) shell: HadoopShell,
}

impl TaskContext<'_> {
    pub(super) fn get_shuffle(&self) -> (&ReducePhase, &ShuffleSpec) {
        let phase = (self.manifest.reduce_phase.as_ref()).expect("the job has reducers");
        let Target::Shuffle(spec) = &self.plan.stages[phase.shuffle_stage].target else {
            unreachable!("`shuffle_stage` ends in a shuffle")
        };
        (phase, spec)
    }
}
