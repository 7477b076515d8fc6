//! Submits one Streaming job at a time, and resubmits it after a recoverable failure.

use super::context::DriverContext;
use super::failure::FailureReports;
use super::job::CompletedJob;
use super::splits;
use super::workspace::Workspace;
use crate::error::Result;
use crate::runner::cluster::backend::{FailureCause, JobFailure, JobSubmission};
use crate::runner::cluster::binary::TaskBinary;
use crate::runner::cluster::manifest::{self, JobManifest, RunOutcome};
use crate::runner::cluster::streaming::arguments::build_arguments;
use crate::shuffle::parts::KeySample;
use crate::util::process::join_shell_words;

pub(super) struct JobSubmitter<'a> {
    pub(super) context: DriverContext<'a>,
    pub(super) binary: TaskBinary,
    pub(super) workspace: Workspace<'a>,
    pub(super) earlier_runs: Vec<Option<RunOutcome>>,
    /// If set, each job's command is appended to this instead of being run.
    pub(super) dry_run_script: Option<String>,
}

impl JobSubmitter<'_> {
    /// Runs a job, and adds the keys that it samples to `sample`. Returns `None` if the job has no
    /// input, or this is a dry run.
    pub(super) fn run_job(
        &mut self,
        mut manifest: JobManifest,
        sample: Option<&mut KeySample>,
    ) -> Result<Option<CompletedJob>> {
        if manifest.map_tasks.is_empty() {
            return Ok(None);
        }
        let DriverContext {
            plan,
            settings,
            run,
            backend,
        } = self.context;
        manifest.earlier_runs.clone_from(&self.earlier_runs);
        manifest.fingerprint = manifest::compute_fingerprint(plan, settings);
        manifest.side_file_count = plan.side_files.len();
        manifest.reports_counters = true;
        loop {
            run.cancel.check()?;
            self.workspace.begin_job(&mut manifest);
            let name = self.format_job_name(&manifest);
            let files = self.workspace.list_shipped_files(&manifest);
            let job_number = self.workspace.job_number;
            let job = JobSubmission {
                arguments: build_arguments(&name, job_number, &files, &manifest, settings),
                name,
                working_directory: self.workspace.local_directory(),
                has_reducers: manifest.reduce_phase.is_some(),
            };
            if let Some(script) = &mut self.dry_run_script {
                let command = join_shell_words(&backend.build_submit_command(&job));
                *script += &format!("# {}\n{}\n", job.name, String::from_utf8_lossy(&command));
                return Ok(None);
            }
            self.workspace.upload_job(&manifest)?;
            run.cancel.check()?;
            let map_count = manifest.map_tasks.len();
            let reducer_count = manifest.reduce_tasks().len();
            tracing::debug!(job.name, map_count, reducer_count, "submitting a job");
            let Err(error) = backend.run_job(&job, run) else {
                break;
            };

            let cause = error.payload().and_then(|job: &JobFailure| job.cause);
            if cause == Some(FailureCause::CounterLimitExceeded) && manifest.reports_counters {
                tracing::debug!(job.name, "retrying without the user's counters");
                manifest.reports_counters = false;
                continue;
            }
            if run.cancel.is_cancelled() {
                return Err(error);
            }
            let reports = FailureReports::download(&self.workspace);
            if !splits::disable_splitting(&mut manifest.map_tasks, reports.list_missplit_tasks()) {
                return Err(reports.diagnose(
                    error,
                    &manifest,
                    &self.binary,
                    backend.file_system(),
                ));
            }
            tracing::debug!(job.name, "retrying with unsplit input files");
        }
        let events_url = manifest.output_url.join(manifest::EVENTS_DIRECTORY);
        let events_directory = self.workspace.local_events_directory();
        self.workspace
            .file_system
            .download(&events_url, &events_directory)?;
        CompletedJob::load(manifest, &events_directory, sample).map(Some)
    }

    /// For example, `word_count 1: map, combine | reduce, write`.
    fn format_job_name(&self, manifest: &JobManifest) -> String {
        let mut phases = Vec::new();
        for tasks in [0..manifest.map_tasks.len(), manifest.reduce_tasks()] {
            let mut pipelines: Vec<_> = tasks
                .filter_map(|task_index| manifest.get_pipeline(task_index))
                .map(|pipeline| pipeline.resolve(self.context.plan).label())
                .collect();
            pipelines.dedup();
            phases.extend((!pipelines.is_empty()).then(|| pipelines.join(" + ")));
        }
        phases.extend(phases.is_empty().then(|| "sort".into()));
        let program = self.binary.path.file_name().unwrap_or_default().display();
        format!(
            "{program} {}: {}",
            self.workspace.job_number,
            phases.join(" | ")
        )
    }
}
