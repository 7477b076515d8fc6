//! The description of one Streaming job that the driver ships to its tasks, as JSON.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::event::TaskFailure;
use crate::error::Result;
use crate::format::input_file::InputFile;
use crate::plan::PipelinePlan;
use crate::plan::fingerprint::Fingerprint;
use crate::plan::{Plan, StageId};
use crate::report::Report;
use crate::runner::config::Settings;
use crate::storage::url::StorageUrl;

// The names of the shipped files in a task's working directory.
pub(super) const BINARY_FILE: &str = "mapreduce-binary";
pub(super) const LAUNCHER_FILE: &str = "mapreduce-task";
pub(super) const MANIFEST_FILE: &str = "mapreduce-manifest";

pub(super) fn format_side_file_name(index: usize) -> String {
    format!("mapreduce-side-{index}")
}

// The directories that tasks create in their job's output directory.
pub(super) const EVENTS_DIRECTORY: &str = "events";
pub(super) const PAIRS_DIRECTORY: &str = "pairs";
pub(super) const RESULT_DIRECTORY: &str = "result";

/// The result of a run on a cluster. Tasks replay it, because a later plan may depend on it.
pub(super) type RunOutcome = Result<Report, TaskFailure>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct JobManifest {
    /// The runs that the program started before this one; `None` for those still in progress.
    pub(super) earlier_runs: Vec<Option<RunOutcome>>,
    /// The driver's result of [`compute_fingerprint`].
    pub(super) fingerprint: u64,
    pub(super) side_file_count: usize,
    /// A directory with an empty file, named by task index, for each map task that has no split.
    pub(super) markers_url: StorageUrl,
    /// The Streaming job's output directory.
    pub(super) output_url: StorageUrl,
    /// In input order.
    pub(super) map_tasks: Vec<MapTask>,
    pub(super) reduce_phase: Option<ReducePhase>,
    /// If set, the final tasks write part files. Otherwise they write pair files.
    pub(super) row_output: Option<RowOutput>,
    /// The size at which a task starts a new pair file.
    pub(super) pair_file_bytes: u64,
    /// If set, tasks sample the keys of their pair files for this many range partitions.
    pub(super) sample_partition_count: Option<usize>,
    /// Whether tasks also report the user's counters to Hadoop.
    pub(super) reports_counters: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct MapTask {
    /// `None` for the identity mapper.
    pub(super) pipeline: Option<PipelineRef>,
    /// Input files or pair files, depending on the source of `pipeline`.
    pub(super) files: Vec<DataFile>,
    /// If set, `files` has one entry, and Hadoop pipes the lines of this byte range to the task.
    pub(super) split: Option<Range<u64>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ReducePhase {
    /// The stage that ends in this job's shuffle.
    pub(super) shuffle_stage: StageId,
    pub(super) reducer_count: usize,
    /// For range partitioning, the first key of each reducer after the first.
    pub(super) range_starts: Option<Vec<Box<[u8]>>>,
    /// `None` for the identity reducer.
    pub(super) pipeline: Option<PipelineRef>,
}

/// Identifies a pipeline of the plan.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PipelineRef {
    pub(super) stage: StageId,
    pub(super) index: usize,
    /// The pair files of each side input of the pipeline.
    pub(super) side_inputs: Vec<(StageId, Vec<DataFile>)>,
}

/// An input file, a pair file or a part file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct DataFile {
    pub(super) url: StorageUrl,
    pub(super) length: u64,
    /// For an input file, its name in messages and record origins.
    pub(super) name: String,
    /// For an input file, its `InputSettings` as text.
    pub(super) settings: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RowOutput {
    /// The last path component of the user's output directory.
    pub(super) directory_name: String,
    /// Routes whose directories each task reserves, in this order, before it writes.
    pub(super) reserved_routes: Vec<String>,
}

impl JobManifest {
    /// The indices of the reduce tasks, which follow those of the map tasks.
    pub(super) fn reduce_tasks(&self) -> Range<usize> {
        let phase = self.reduce_phase.as_ref();
        self.map_tasks.len()..self.map_tasks.len() + phase.map_or(0, |phase| phase.reducer_count)
    }

    /// The indices of the tasks that write files.
    pub(super) fn final_tasks(&self) -> Range<usize> {
        match self.reduce_phase {
            Some(_) => self.reduce_tasks(),
            None => 0..self.map_tasks.len(),
        }
    }

    pub(super) fn get_pipeline(&self, task_index: usize) -> Option<&PipelineRef> {
        match self.map_tasks.get(task_index) {
            Some(task) => task.pipeline.as_ref(),
            None => self.reduce_phase.as_ref()?.pipeline.as_ref(),
        }
    }
}

impl MapTask {
    pub(super) fn is_first_split(&self) -> bool {
        matches!(self.split, Some(Range { start: 0, .. }))
    }

    /// Whether the task starts in the middle of a file, and so cannot know absolute line numbers.
    pub(super) fn is_later_split(&self) -> bool {
        matches!(self.split, Some(Range { start: 1.., .. }))
    }
}

impl PipelineRef {
    pub(super) fn resolve<'a>(&self, plan: &'a Plan) -> &'a PipelinePlan {
        &plan.stages[self.stage].pipelines[self.index]
    }
}

impl DataFile {
    pub(super) fn to_input_file(&self) -> Result<InputFile> {
        let settings = Arc::new(self.settings.parse()?);
        Ok(InputFile::named(&self.name, &settings))
    }

    /// The size after decompression, at a typical ratio.
    pub(super) fn estimate_uncompressed_bytes(&self) -> u64 {
        const COMPRESSION_RATIO: u64 = 4;
        match self.to_input_file() {
            Ok(input) if input.compression.is_some() => self.length * COMPRESSION_RATIO,
            _ => self.length,
        }
    }
}

/// Hashes what a task derives from its arguments, and must have in common with the driver.
pub(super) fn compute_fingerprint(plan: &Plan, settings: &Settings) -> u64 {
    let mut fingerprint = Fingerprint::of_plan(plan);
    let write = &settings.write;
    fingerprint.add(&(env!("CARGO_PKG_VERSION"), write.dir.is_some()));
    fingerprint.add(&(write.format, write.compression, write.bom));
    fingerprint.add(&(settings.max_bad_records, settings.read.max_record_bytes));
    fingerprint.0
}
