//! The interface between the driver and a cluster that runs Hadoop Streaming jobs.

use std::path::Path;

use super::binary::TaskBinary;
use crate::error::{Error, ErrorKind, Result};
use crate::runner::context::RunContext;
use crate::storage::file_system::FileSystem;
use crate::storage::url::StorageUrl;

pub(crate) trait ClusterBackend {
    /// Converts a path that the user gave to a normalized URL.
    fn resolve_url(&self, path: &str) -> Result<StorageUrl>;

    /// The file system for every URL that is not on the local disk.
    fn file_system(&self) -> &dyn FileSystem;

    /// Whether `-files` can name local files. If not, the driver uploads them first.
    fn ships_local_files(&self) -> bool;

    /// The local directory of the `hadoop` command, which tasks append to their `PATH`.
    fn hadoop_bin_directory(&self) -> Option<&Path> {
        None
    }

    /// The maximum total size of a job's `-input` arguments.
    fn max_input_argument_bytes(&self) -> usize;

    /// Refuses a binary that is unlikely to start on the nodes.
    fn check_binary(&self, _binary: &TaskBinary) -> Result<()> {
        Ok(())
    }

    /// Returns the program and arguments that submit `job`.
    fn build_submit_command(&self, job: &JobSubmission) -> Vec<String>;

    /// Submits `job` and waits for it. Kills it if the run is cancelled. If the job itself fails,
    /// the error's payload is a [`JobFailure`].
    fn run_job(&self, job: &JobSubmission, context: &RunContext) -> Result<()>;
}

/// One Streaming job.
pub(crate) struct JobSubmission<'a> {
    pub(super) name: String,
    /// Streaming's command-line arguments.
    pub(super) arguments: Vec<String>,
    /// The local directory to which the paths in `-files` are relative.
    pub(super) working_directory: &'a Path,
    pub(super) has_reducers: bool,
}

/// What a cluster reports about a failed job.
#[derive(Debug, thiserror::Error)]
#[error("{summary}{}{details}", if details.is_empty() { "" } else { ":" })]
pub(super) struct JobFailure {
    /// Identifies the job, and the location of its logs if that is known.
    pub(super) summary: String,
    /// The cluster's diagnostics, each on a new line.
    pub(super) details: String,
    pub(super) cause: Option<FailureCause>,
}

/// The causes of a [`JobFailure`] that the driver acts on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FailureCause {
    CounterLimitExceeded,
    /// A task's process exited with this status.
    TaskExitStatus(u8),
}

impl From<JobFailure> for Error {
    fn from(failure: JobFailure) -> Self {
        Self::from_payload(ErrorKind::Cluster, failure)
    }
}
