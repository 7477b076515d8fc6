//! Assigns files to map tasks.
//!
//! A large uncompressed file is split, and Hadoop schedules each split near its data. Any other file
//! is read whole, in one task with adjacent small files. Only a task can detect that a file is UTF-16
//! or has a quoted line break; the job is then resubmitted without splitting that input.

use crate::error::Result;
use crate::format::reads::Reads;
use crate::input::line_split::LineSplit;
use crate::runner::cluster::backend::ClusterBackend;
use crate::runner::cluster::manifest::{DataFile, MapTask};
use crate::runner::cluster::pairs::MAX_FILES_PER_READ;
use crate::runner::cluster::streaming::file_input;
use crate::storage::url::StorageUrl;

/// Plans the map tasks of one job.
pub(super) struct SplitPlanner {
    split_bytes: u64,
    /// The remaining capacity for `-input` arguments.
    argument_bytes: usize,
    /// The ASCII path of each split file, by which a task identifies its file.
    ascii_paths: Vec<String>,
}

impl SplitPlanner {
    pub(super) fn new(split_bytes: u64, backend: &dyn ClusterBackend) -> Self {
        Self {
            split_bytes,
            argument_bytes: backend.max_input_argument_bytes(),
            ascii_paths: Vec::new(),
        }
    }

    pub(super) fn plan_tasks(&mut self, files: &[DataFile], reads: &Reads) -> Result<Vec<MapTask>> {
        let mut tasks = Vec::new();
        let mut unsplit_files = Vec::new();
        for file in files {
            let splits = file_input::compute_splits(file.length, self.split_bytes);
            if splits.len() > 1
                && LineSplit::supports_file(&file.to_input_file()?, reads)
                && self.try_reserve_input(&file.url)
            {
                tasks.extend(pack_files(unsplit_files.drain(..), self.split_bytes));
                tasks.extend(splits.into_iter().map(|split| MapTask {
                    pipeline: None,
                    files: vec![file.clone()],
                    split: Some(split),
                }));
            } else {
                unsplit_files.push(file.clone());
            }
        }
        tasks.extend(pack_files(unsplit_files, self.split_bytes));
        Ok(tasks)
    }

    /// Reserves an `-input` argument for `url`, unless Hadoop or the tasks could misinterpret it.
    fn try_reserve_input(&mut self, url: &StorageUrl) -> bool {
        let path = file_input::to_ascii_path(url);
        let is_ambiguous = |other: &String| other.ends_with(&path) || path.ends_with(other);
        let required_bytes = "-input".len() + file_input::escape_input_url(url).len();
        let can_split = required_bytes <= self.argument_bytes
            && file_input::is_valid_input_url(url)
            && !file_input::has_hadoop_codec_extension(url)
            && !self.ascii_paths.iter().any(is_ambiguous);
        if can_split {
            self.argument_bytes -= required_bytes;
            self.ascii_paths.push(path);
        }
        can_split
    }
}

/// In the pipelines of `failed_tasks`, replaces the splits of each file by one task. Returns whether
/// any file was split.
pub(super) fn disable_splitting(
    tasks: &mut Vec<MapTask>,
    failed_tasks: impl Iterator<Item = usize>,
) -> bool {
    let get_split_pipeline =
        |task: &MapTask| Some(task.split.as_ref().and(task.pipeline.as_ref())?.index);
    let pipelines: Vec<_> = failed_tasks
        .filter_map(|task_index| get_split_pipeline(tasks.get(task_index)?))
        .collect();
    tasks.retain_mut(|task| {
        let is_affected = get_split_pipeline(task).is_some_and(|index| pipelines.contains(&index));
        !is_affected || task.split.take().is_some_and(|split| split.start == 0)
    });
    !pipelines.is_empty()
}

/// Groups consecutive whole files into tasks of about `split_bytes` each.
pub(super) fn pack_files(
    files: impl IntoIterator<Item = DataFile>,
    split_bytes: u64,
) -> Vec<MapTask> {
    let mut tasks = Vec::<MapTask>::new();
    let mut task_bytes = 0;
    for file in files {
        let file_bytes = file.estimate_uncompressed_bytes();
        task_bytes += file_bytes;
        match tasks.last_mut() {
            Some(task) if task_bytes <= split_bytes && task.files.len() < MAX_FILES_PER_READ => {
                task.files.push(file);
            }
            _ => {
                task_bytes = file_bytes;
                tasks.push(MapTask {
                    files: vec![file],
                    ..MapTask::default()
                });
            }
        }
    }
    tasks
}
