//! The results of a Streaming job that has succeeded.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::runner::cluster::error::cluster_error;
use crate::runner::cluster::event::{self, TaskEvent, TaskSummary};
use crate::runner::cluster::manifest::{DataFile, JobManifest};
use crate::shuffle::parts::KeySample;

pub(super) struct CompletedJob {
    pub(super) manifest: JobManifest,
    /// Indexed by task.
    pub(super) summaries: Vec<TaskSummary>,
    /// The local copy of the event file of each final task.
    pub(super) event_files: Vec<PathBuf>,
}

impl CompletedJob {
    /// Reads the tasks' summaries, and moves their sampled keys to `sample`. Fails unless each
    /// planned task is present exactly once.
    pub(super) fn load(
        manifest: JobManifest,
        events_directory: &Path,
        mut sample: Option<&mut KeySample>,
    ) -> Result<Self> {
        let get_path = |task_index| event::get_event_path(events_directory, task_index);
        let event_files: Vec<_> = manifest.final_tasks().map(get_path).collect();
        let mut summaries: Vec<_> = (0..manifest.final_tasks().end).map(|_| None).collect();
        event::read_events(&event_files, |task_index, event| {
            let TaskEvent::Summary(mut summary) = event else {
                return Ok(());
            };
            for key in std::mem::take(&mut summary.sampled_keys) {
                sample.iter_mut().for_each(|sample| sample.add(&key));
            }
            let Some(slot @ None) = summaries.get_mut(task_index) else {
                let message = format!("task {task_index} was not planned, or was committed twice");
                return Err(cluster_error(message));
            };
            *slot = Some(*summary);
            Ok(())
        })?;
        let summaries = Option::from_iter(summaries).ok_or_else(|| {
            cluster_error("Hadoop omitted a task: an input may have shrunk since it was listed")
        })?;
        Ok(Self {
            manifest,
            summaries,
            event_files,
        })
    }

    /// The summaries of the tasks that wrote files.
    pub(super) fn final_summaries(&self) -> &[TaskSummary] {
        &self.summaries[self.manifest.final_tasks()]
    }

    pub(super) fn list_files(&self, summary: &TaskSummary) -> impl Iterator<Item = DataFile> {
        summary.files.iter().map(|(path, length)| DataFile {
            url: self.manifest.output_url.join(path),
            length: *length,
            ..DataFile::default()
        })
    }
}
