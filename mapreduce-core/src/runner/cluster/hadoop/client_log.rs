//! Parses the log of Hadoop's job client.
//!
//! Streaming has no machine-readable output, so the job's id, its progress and the cause of a failure
//! all come from message text. No other part of the cluster runner inspects a message.

use std::collections::VecDeque;

use crate::runner::cluster::backend::{FailureCause, JobFailure};
use crate::util::process::extract_error_lines;

const MAX_RETAINED_LINES: usize = 2000;

#[derive(Default)]
pub(super) struct ClientLog {
    pub(super) job_id: Option<String>,
    pub(super) has_job_ended: bool,
    /// The sum of the map and reduce percentages.
    percent_complete: u64,
    lines: VecDeque<String>,
}

impl ClientLog {
    /// Returns the increase in `percent_complete`.
    pub(super) fn add_line(&mut self, mut line: String) -> u64 {
        let previous_percent = self.percent_complete;
        if let Some((_, job_id)) = line.split_once("Running job: ") {
            tracing::debug!(job_id, "Hadoop accepted the job");
            self.job_id = Some(job_id.trim().into());
        } else if let [.., "map", map, "reduce", reduce] = line.split(' ').collect::<Vec<_>>()[..] {
            tracing::debug!(map, reduce, "Hadoop reported progress");
            let parse_percent = |text: &str| text.trim_end_matches('%').parse().unwrap_or(0);
            self.percent_complete =
                previous_percent.max(parse_percent(map) + parse_percent(reduce));
        } else if line.contains(" failed with state ") {
            self.has_job_ended = true;
            // This message explains the failure, so it must not be filtered out by its level.
            line = line.rsplit(" INFO ").next().unwrap_or_default().into();
        }
        self.has_job_ended |= line.contains(" completed successfully");
        if self.lines.len() == MAX_RETAINED_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(line);
        self.percent_complete - previous_percent
    }

    pub(super) fn to_failure(&self) -> JobFailure {
        let job_id = self.job_id.as_deref().unwrap_or("the job");
        let details = extract_error_lines(self.lines.iter().map(String::as_str));
        JobFailure {
            summary: format!("Hadoop could not run {job_id}"),
            cause: parse_failure_cause(&details),
            details,
        }
    }
}

pub(crate) fn parse_failure_cause(diagnostics: &str) -> Option<FailureCause> {
    if diagnostics.contains("Too many counters") {
        return Some(FailureCause::CounterLimitExceeded);
    }
    let (_, rest) = diagnostics.rsplit_once("subprocess failed with code ")?;
    let status = rest.split_whitespace().next()?.parse().ok()?;
    Some(FailureCause::TaskExitStatus(status))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_yields_job_id_progress_and_failure_cause() {
        let mut log = ClientLog::default();
        let progress = [
            "12:00 INFO mapreduce.Job: Running job: job_1_0002",
            "12:01 INFO mapreduce.Job:  map 100% reduce 30%",
            "Error: PipeMapRed.waitOutputThreads(): subprocess failed with code 69",
            "12:02 INFO mapreduce.Job: Job job_1_0002 failed with state FAILED due to: a task",
        ];
        assert_eq!(
            progress.map(|line| log.add_line(line.into())),
            [0, 130, 0, 0]
        );
        let failure = log.to_failure();
        assert_eq!(failure.summary, "Hadoop could not run job_1_0002");
        assert!(log.has_job_ended && failure.details.ends_with("due to: a task"));
        assert_eq!(failure.cause, Some(FailureCause::TaskExitStatus(69)));
        let cause = parse_failure_cause("LimitExceededException: Too many counters: 121");
        assert_eq!(cause, Some(FailureCause::CounterLimitExceeded));
    }
}
