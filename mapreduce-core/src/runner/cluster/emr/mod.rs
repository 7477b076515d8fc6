//! The backend for Amazon EMR: each Streaming job is a step, and all files are in S3.
//!
//! EMR requests go through the `aws` command, so the user's profiles and credentials apply.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::backend::{ClusterBackend, JobFailure, JobSubmission};
use super::binary::{STATIC_BUILD_HINT, TaskBinary};
use super::error::{Context, cluster_error, usage_error};
use super::hadoop::client_log::parse_failure_cause;
use crate::error::{Error, Result};
use crate::runner::context::RunContext;
use crate::runner::options::ClusterOptions;
use crate::storage::file_system::FileSystem;
use crate::storage::object::s3::S3;
use crate::storage::url::StorageUrl;
use crate::util::process;

/// EMR's limit on the total characters in a step's strings.
const MAX_STEP_LENGTH: usize = 10_240;
const MAX_STEP_NAME_LENGTH: usize = 256;
/// The poll interval doubles from this value up to `MAX_POLL_INTERVAL`.
const INITIAL_POLL_INTERVAL: Duration = Duration::from_millis(250);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(15);
/// The number of consecutive failed polls at which the step is cancelled.
const MAX_POLL_FAILURES: usize = 5;
/// How long to wait for a cancelled step to stop before its files are removed.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(60);

struct EmrBackend {
    aws_program: PathBuf,
    cluster_id: String,
    has_explicit_task_binary: bool,
}

pub(super) fn connect(options: &ClusterOptions) -> Result<Box<dyn ClusterBackend>> {
    let cluster_id = options.cluster_id.clone().ok_or_else(|| {
        usage_error("`--runner emr` needs `--cluster-id`, such as j-2AXXXXXXGAPLF")
    })?;
    let aws_program = process::find_program("aws", &[]).ok_or_else(|| {
        cluster_error("found no `aws` command: install the AWS CLI, and add it to PATH")
    })?;
    Ok(Box::new(EmrBackend {
        aws_program,
        cluster_id,
        has_explicit_task_binary: options.task_binary.is_some(),
    }))
}

impl EmrBackend {
    fn run_aws_json(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Value> {
        let mut command = process::create_command(&self.aws_program);
        command
            .args(arguments)
            .args(["--output", "json"])
            .env("AWS_PAGER", "");
        match process::run_command(&mut command)?.trim_ascii() {
            b"" => Ok(Value::Null),
            response => serde_json::from_slice(response).context("invalid JSON from `aws`"),
        }
    }

    /// Returns the arguments of `aws` for an operation on this cluster.
    fn build_arguments(&self, operation: &str, options: &[&str]) -> Vec<String> {
        let prefix = ["emr", operation, "--cluster-id", &self.cluster_id];
        let arguments = prefix.iter().chain(options);
        arguments.map(ToString::to_string).collect()
    }

    /// Returns the step's `Status` once it has ended, or `None` once `should_stop` returns true.
    fn poll_step(&self, step_id: &str, should_stop: &dyn Fn() -> bool) -> Result<Option<Value>> {
        let arguments = self.build_arguments("describe-step", &["--step-id", step_id]);
        let mut interval = INITIAL_POLL_INTERVAL;
        let mut failure_count = 0;
        loop {
            match self.run_aws_json(&arguments) {
                Ok(mut response) => {
                    let status = response["Step"]["Status"].take();
                    let state = status["State"].as_str();
                    tracing::debug!(step_id, state, "polled the EMR step");
                    if !matches!(state, Some("PENDING" | "RUNNING" | "CANCEL_PENDING")) {
                        return Ok(Some(status));
                    }
                    failure_count = 0;
                }
                Err(error) if failure_count + 1 == MAX_POLL_FAILURES => return Err(error),
                Err(error) => {
                    failure_count += 1;
                    tracing::debug!(step_id, failure_count, %error, "retrying a failed EMR poll");
                }
            }
            let next_poll_time = Instant::now() + interval;
            while Instant::now() < next_poll_time {
                if should_stop() {
                    return Ok(None);
                }
                std::thread::sleep(Duration::from_millis(50));
            }
            interval = MAX_POLL_INTERVAL.min(2 * interval);
        }
    }

    fn cancel_step(&self, step_id: &str) -> Result<()> {
        tracing::debug!(step_id, "cancelling the EMR step");
        let mut arguments = self.build_arguments("cancel-steps", &["--step-ids", step_id]);
        arguments.extend(["--step-cancellation-option", "SEND_INTERRUPT"].map(Into::into));
        let context = format!("cannot cancel step {step_id}, which may still be running");
        self.run_aws_json(&arguments).context(context)?;
        let deadline = Instant::now() + CANCEL_TIMEOUT;
        let status = self.poll_step(step_id, &|| Instant::now() > deadline)?;
        status.map(drop).ok_or_else(|| {
            cluster_error(format!("step {step_id} was cancelled but is still running"))
        })
    }

    fn describe_failure(&self, step_id: &str, status: &Value) -> JobFailure {
        let state = status["State"].as_str().unwrap_or("UNKNOWN");
        let mut summary = format!("step {step_id} of {} ended as {state}", self.cluster_id);
        let failure = &status["FailureDetails"];
        if let Some(log_url) = failure["LogFile"].as_str() {
            summary += &format!("; its logs are in {log_url}");
        }
        let state_message = &status["StateChangeReason"]["Message"];
        let reasons = [&failure["Reason"], &failure["Message"], state_message];
        let reasons = reasons.into_iter().filter_map(Value::as_str);
        let details: String = reasons.flat_map(|reason| ["\n  ", reason.trim()]).collect();
        JobFailure {
            summary,
            cause: parse_failure_cause(&details),
            details,
        }
    }
}

impl ClusterBackend for EmrBackend {
    fn resolve_url(&self, path: &str) -> Result<StorageUrl> {
        let url = StorageUrl::parse(path);
        if url.scheme() != Some("s3") {
            let message = format!("`--runner emr` needs s3:// URLs, but {path} is not one");
            return Err(usage_error(message));
        }
        Ok(url.normalize())
    }

    fn file_system(&self) -> &dyn FileSystem {
        &S3
    }

    fn ships_local_files(&self) -> bool {
        false
    }

    fn max_input_argument_bytes(&self) -> usize {
        MAX_STEP_LENGTH / 2
    }

    /// EMR's C library is older than that of most machines, but an explicit `--task-binary` may have
    /// been linked against it.
    fn check_binary(&self, binary: &TaskBinary) -> Result<()> {
        match &binary.elf {
            Some(elf) if !elf.is_dynamic || self.has_explicit_task_binary => Ok(()),
            _ => Err(usage_error(format_args!(
                "EMR's nodes may not be able to start {binary}; {STATIC_BUILD_HINT}"
            ))),
        }
    }

    fn build_submit_command(&self, job: &JobSubmission) -> Vec<String> {
        let step_arguments = [&["hadoop-streaming".into()], &job.arguments[..]].concat();
        let steps = json!([{
            "Type": "CUSTOM_JAR",
            "Name": job.name.chars().take(MAX_STEP_NAME_LENGTH).collect::<String>(),
            "ActionOnFailure": "CONTINUE",
            "Jar": "command-runner.jar",
            "Args": step_arguments,
        }]);
        let arguments = self.build_arguments("add-steps", &["--steps", &steps.to_string()]);
        [vec![self.aws_program.display().to_string()], arguments].concat()
    }

    fn run_job(&self, job: &JobSubmission, context: &RunContext) -> Result<()> {
        let RunContext { cancel, progress } = context;
        progress.start(job.name.clone(), false, None);
        let response = self.run_aws_json(&self.build_submit_command(job)[1..])?;
        let step_id = (response["StepIds"][0].as_str())
            .ok_or_else(|| cluster_error(format_args!("EMR returned no step id: {response}")))?;
        match self.poll_step(step_id, &|| cancel.is_cancelled()) {
            Ok(Some(status)) if status["State"] == "COMPLETED" => Ok(()),
            Ok(Some(status)) => Err(self.describe_failure(step_id, &status).into()),
            Ok(None) => self.cancel_step(step_id).and(Err(Error::cancelled())),
            Err(error) => self.cancel_step(step_id).and(Err(error)),
        }
    }
}
