//! Diagnoses a failed job from its tasks' reports. Hadoop itself reports only an exit status.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, BufReader, Read};

use super::workspace::Workspace;
use crate::error::Error;
use crate::runner::cluster::backend::{FailureCause, JobFailure};
use crate::runner::cluster::binary::{STATIC_BUILD_HINT, TaskBinary};
use crate::runner::cluster::error::cluster_error;
use crate::runner::cluster::event::TaskFailure;
use crate::runner::cluster::manifest::JobManifest;
use crate::runner::cluster::pairs;
use crate::runner::cluster::streaming::launcher::HADOOP_NOT_FOUND_STATUS;
use crate::runner::task::RecordError;
use crate::storage::file_system::FileSystem;

/// The most that is reread of a file to find a record's line. Later records show their offset.
const MAX_LINE_SEARCH_BYTES: u64 = 1 << 30;

/// The reports that the launcher uploaded for a job's failed attempts.
#[derive(Default)]
pub(super) struct FailureReports {
    failures: Vec<TaskFailure>,
    /// The launcher's own report on a binary that exited without writing a [`TaskFailure`].
    exit_report: Option<String>,
}

impl FailureReports {
    /// Omits any report that cannot be read, because the job's own error is the fallback.
    pub(super) fn download(workspace: &Workspace<'_>) -> Self {
        let directory =
            (workspace.local_directory()).join(format!("failures-{}", workspace.job_number));
        let _ = workspace
            .file_system
            .download(&workspace.job_url().join("failures"), &directory);
        let files = fs::read_dir(directory).into_iter().flatten().flatten();
        let files =
            files.filter(|file| file.file_name().as_encoded_bytes().starts_with(b"attempt"));
        let mut reports = Self::default();
        for report in files.flat_map(|file| fs::read(file.path())) {
            match serde_json::from_slice(&report) {
                Ok(failure) => reports.failures.push(failure),
                Err(_) => reports.exit_report = Some(String::from_utf8_lossy(&report).into()),
            }
        }
        reports
    }

    /// Returns the tasks that may succeed if their files are not split.
    pub(super) fn list_missplit_tasks(&self) -> impl Iterator<Item = usize> {
        let failures = self.failures.iter();
        failures.filter_map(|failure| failure.task_index.filter(|_| failure.may_be_missplit))
    }

    /// Returns the failure of the task with the most failed attempts. Tasks with fewer may have hit
    /// transient errors.
    fn find_decisive_failure(&self) -> Option<&TaskFailure> {
        self.failures.iter().min_by_key(|failure| {
            let is_same_task = |other: &&TaskFailure| other.task_index == failure.task_index;
            let attempt_count = self.failures.iter().filter(is_same_task).count();
            (Reverse(attempt_count), failure.task_index)
        })
    }

    /// Returns the most specific error for a job that the backend failed with `error`.
    pub(super) fn diagnose(
        &self,
        error: Error,
        manifest: &JobManifest,
        binary: &TaskBinary,
        remote: &dyn FileSystem,
    ) -> Error {
        let job = error.payload::<JobFailure>();
        let cause = if let Some(failure) = self.find_decisive_failure() {
            let mut failure = failure.clone();
            if let Some(RecordError { record, .. }) = failure.record.as_deref_mut()
                && let Some(task) = failure
                    .task_index
                    .and_then(|index| manifest.map_tasks.get(index))
                && task.is_later_split()
                && record.offset <= MAX_LINE_SEARCH_BYTES
            {
                let file = pairs::open_concatenated(&task.files, remote);
                record.line = count_lines(file.take(record.offset)).ok();
            }
            failure.into()
        } else if let Some(report) = &self.exit_report {
            cluster_error(describe_exit(report, binary))
        } else if let Some(FailureCause::TaskExitStatus(HADOOP_NOT_FOUND_STATUS)) =
            job.and_then(|job| job.cause)
        {
            cluster_error(
                "the tasks found no `hadoop` command on their nodes: \
                 add `-D mapreduce.admin.user.env=HADOOP_HOME=DIR`",
            )
        } else {
            return error;
        };
        let summary = job.map_or_else(|| error.to_string(), |job| job.summary.clone());
        Error::new(cause.kind(), format_args!("{cause}\n{summary}"))
    }
}

/// Returns the number, from 1, of the line in which `text` ends.
fn count_lines(text: impl Read) -> io::Result<u64> {
    let mut line_number = 1;
    let mut previous_byte = 0;
    for byte in BufReader::new(text).bytes() {
        let byte = byte?;
        line_number += u64::from(byte == b'\r' || byte == b'\n' && previous_byte != b'\r');
        previous_byte = byte;
    }
    Ok(line_number)
}

/// The first line of `report` has the exit status and the node's platform. The rest is the log's tail.
fn describe_exit(report: &str, binary: &TaskBinary) -> String {
    let (first_line, log) = report.split_once('\n').unwrap_or((report, ""));
    let (status, platform) = first_line.split_once(' ').unwrap_or((first_line, ""));
    // The dynamic loader exits with status 1 if the C library is too old, as any program may.
    let is_unloadable = log.contains("GLIBC_") || binary.elf.is_none() && status != "0";
    let description = match status.parse::<u8>() {
        _ if is_unloadable || matches!(status, "126" | "127") => format!(
            "the task binary cannot start on a {platform} node. It is {binary}; {STATIC_BUILD_HINT}"
        ),
        Ok(0) => format!("the task binary exited without running this job. It is {binary}"),
        Ok(status @ 129..) => format!("a task was killed by signal {}", status - 128),
        _ => format!("a task exited with status {status}"),
    };
    let lines = (log.lines()).filter(|line| !line.is_empty() && !line.starts_with("reporter:"));
    lines.fold(description, |message, line| message + "\n  | " + line)
}
