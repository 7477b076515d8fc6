//! The process that submits a plan's jobs and commits their output.

pub(super) mod context;
mod failure;
mod inputs;
mod job;
mod metrics;
mod output;
mod splits;
mod stages;
mod submitter;
mod workspace;

use std::collections::BTreeMap;

use self::context::DriverContext;
use self::inputs::{ClusterDestination, Inputs};
use self::metrics::MetricsAggregator;
use self::output::OutputAssembler;
use self::stages::Driver;
use self::submitter::JobSubmitter;
use self::workspace::Workspace;
use super::binary::TaskBinary;
use super::error::usage_error;
use super::manifest::{DataFile, RunOutcome};
use super::streaming::arguments::check_property;
use crate::error::Result;
use crate::plan::{Plan, Target};
use crate::report::Report;
use crate::runner::config::Settings;
use crate::storage::commit::IncompleteCommit;

/// The default HDFS block size.
const DEFAULT_SPLIT_BYTES: u64 = 128 << 20;
const DEFAULT_SPLITS_PER_REDUCER: u64 = 2;
const MAX_DEFAULT_REDUCERS: u64 = 1000;

pub(super) fn run(
    context: DriverContext<'_>,
    earlier_runs: Vec<Option<RunOutcome>>,
) -> Result<Report> {
    let mut driver = create_driver(context, earlier_runs)?;
    let submitter = &driver.submitter;
    let result = (submitter.workspace.create(&submitter.binary, context.plan))
        .and_then(|()| context.plan.execute(&mut driver));
    let workspace = driver.submitter.workspace;
    let result = result.and_then(|()| {
        context.run.cancel.check()?;
        context.run.progress.start("commit".into(), false, None);
        let (mut report, bad_records) = driver.metrics.finish()?;
        report.skipped_names = driver.inputs.skipped_count;
        report.output_bytes = driver.output.commit(bad_records, &workspace)?;
        Ok(report)
    });
    let report = result.inspect_err(|error| {
        // After an incomplete commit, the workspace contains the user's data.
        if error.payload::<IncompleteCommit>().is_none() {
            let _ = workspace.remove();
        }
    })?;
    // The output is committed, so a failed cleanup does not fail the job.
    if let Err(error) = workspace.remove()
        && context.settings.prints_bad_records
    {
        let print_warning = || eprintln!("warning: cannot remove {}: {error}", workspace.url);
        context.run.progress.suspend(print_warning);
    }
    Ok(report)
}

pub(super) fn explain(context: DriverContext<'_>) -> Result<String> {
    let mut driver = create_driver(context, Vec::new())?;
    driver.submitter.dry_run_script = Some(String::new());
    context.plan.execute(&mut driver)?;
    Ok(driver.submitter.dry_run_script.unwrap_or_default())
}

/// Validates the settings, the inputs and the output. Writes nothing to the cluster.
fn create_driver(
    context: DriverContext<'_>,
    earlier_runs: Vec<Option<RunOutcome>>,
) -> Result<Driver<'_>> {
    let settings = context.settings;
    let backend = context.backend;
    check_supported(context.plan, settings)?;
    let binary = TaskBinary::inspect(settings.cluster.task_binary.as_deref())?;
    backend.check_binary(&binary)?;
    let mut destination = ClusterDestination::resolve(settings, backend)?;
    let inputs = Inputs::list(context.plan, settings, backend, destination.as_mut())?;

    let split_bytes = settings.read.split_bytes;
    let split_bytes = split_bytes.map_or(DEFAULT_SPLIT_BYTES, |bytes| bytes as u64);
    let input_files = inputs.files.values().flatten();
    let input_bytes: u64 = input_files.map(DataFile::estimate_uncompressed_bytes).sum();
    let default_count = input_bytes
        .div_ceil(split_bytes.saturating_mul(DEFAULT_SPLITS_PER_REDUCER))
        .clamp(1, MAX_DEFAULT_REDUCERS);
    let reducer_count = settings.parts.unwrap_or(default_count as usize);
    tracing::debug!(input_bytes, split_bytes, reducer_count, "sized the run");

    let output_parent = destination.as_ref().map(|output| output.parent.clone());
    let workspace = Workspace::new(output_parent, settings, backend)?;
    let local_directory = workspace.local_directory();
    Ok(Driver {
        plan: context.plan,
        inputs,
        split_bytes,
        reducer_count,
        datasets: BTreeMap::new(),
        output: OutputAssembler::new(context, destination, reducer_count, local_directory)?,
        metrics: MetricsAggregator::new(context, local_directory)?,
        submitter: JobSubmitter {
            context,
            binary,
            workspace,
            earlier_runs,
            dry_run_script: None,
        },
    })
}

/// Refuses the sinks, formats and properties that a cluster cannot apply.
fn check_supported(plan: &Plan, settings: &Settings) -> Result<()> {
    let mut targets = plan.stages.iter().map(|stage| &stage.target);
    let message = if targets.any(|target| matches!(target, Target::UserSink(_))) {
        "a cluster's tasks cannot reach `collect` or a custom sink: write to an output directory"
    } else if !settings.write.format.is_text() {
        "Parquet cannot be written on a cluster: use `--output-format csv` or `jsonl`"
    } else {
        let mut properties = settings.cluster.properties.iter();
        return properties.try_for_each(|(key, _)| check_property(key));
    };
    Err(usage_error(message))
}
