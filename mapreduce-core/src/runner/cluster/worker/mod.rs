//! The process that runs one map or reduce task.

mod concatenated;
mod context;
mod sink;
mod source;

use std::fs;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use self::context::TaskContext;
use self::sink::TaskSink;
use self::source::TaskSource;
use super::error::{Context, cluster_error};
use super::event::{self, EventWriter, TaskEvent, TaskFailure, TaskSummary};
use super::manifest::{self, JobManifest, MapTask, PipelineRef};
use super::pairs;
use super::streaming::environment::{self, get_scratch_directory, get_shipped_path};
use super::streaming::reporter;
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::operator::pipeline::Signal;
use crate::operator::resident_limit::ResidentLimit;
use crate::operator::side::SideDataMap;
use crate::operator::worker::WorkerContext;
use crate::plan::{Plan, Source};
use crate::report::Report;
use crate::runner::config::Settings;
use crate::runner::task::{self, RecordError};
use crate::storage::hadoop_shell::HadoopShell;
use crate::storage::registry::get_cluster_file_system;
use crate::util::temp::TempDir;

/// Hadoop fails a job that has over 120 counters, and uses about half of them itself.
const MAX_REPORTED_COUNTERS: usize = 40;
/// A failure's message shows only the start of its record.
const MAX_REPORTED_RECORD_BYTES: usize = 1024;
const PLAN_MISMATCH: &str = "the task binary does not build the job that was submitted: \
    compile it from the same source, and make the job's operators and parameters depend only on \
    its arguments and side files";

static MANIFEST: LazyLock<Result<JobManifest>> = LazyLock::new(|| {
    let json = fs::read(get_shipped_path(manifest::MANIFEST_FILE));
    serde_json::from_slice(&json.context("cannot read the job manifest")?).context(PLAN_MISMATCH)
});

/// Whether this process was started as a cluster's task.
pub(crate) fn is_task() -> bool {
    environment::SCRATCH_DIRECTORY.is_some()
}

/// If the manifest is for a later run than `run_index`, returns the recorded outcome of this one.
/// Otherwise runs the task and exits the process.
pub(super) fn run_task_or_replay(
    plan: &Plan,
    settings: &Settings,
    cancel: &Cancel,
    run_index: usize,
) -> Result<Report> {
    if let Ok(manifest) = &*MANIFEST
        && let Some(outcome) = manifest.earlier_runs.get(run_index)
    {
        let outcome = outcome.clone().unwrap_or(Ok(Report::default()));
        return outcome.map_err(Error::from);
    }
    let result = task::catch_worker_panic(|| start_task(plan, settings, cancel));
    // The launcher looks for these files.
    let _ = match &result {
        Ok(()) => fs::write(get_scratch_directory().join("done"), ""),
        Err(failure) => {
            reporter::log_line(format_args!("error: {}", Error::from(failure.clone())));
            let json = serde_json::to_vec(failure).unwrap_or_default();
            fs::write(get_scratch_directory().join("failure"), json)
        }
    };
    std::process::exit(result.is_err().into())
}

fn start_task(plan: &Plan, settings: &Settings, cancel: &Cancel) -> Result<(), TaskFailure> {
    let manifest = MANIFEST.as_ref().map_err(Error::clone)?;
    if manifest.fingerprint != manifest::compute_fingerprint(plan, settings) {
        return Err(cluster_error(PLAN_MISMATCH).into());
    }
    let job_xml = get_shipped_path("job.xml");
    let options = (job_xml.exists()).then(|| vec!["-conf".into(), job_xml.display().to_string()]);
    let context = TaskContext {
        plan,
        settings,
        cancel,
        manifest,
        task_index: environment::find_task_index(manifest)?,
        // The container also holds the task's JVM and that of `hadoop fs`.
        memory_bytes: (settings.memory).unwrap_or(environment::get_container_bytes() / 5),
        output_directory: get_scratch_directory().join("output"),
        shell: HadoopShell::new("hadoop".into(), options.unwrap_or_default()),
    };
    execute_task(&context).map_err(|mut failure| {
        failure.task_index = Some(context.task_index);
        if let Some(RecordError { record, .. }) = failure.record.as_deref_mut() {
            let task = manifest.map_tasks.get(context.task_index);
            record
                .line
                .take_if(|_| task.is_some_and(MapTask::is_later_split));
            record.raw.truncate(MAX_REPORTED_RECORD_BYTES);
        }
        failure
    })
}

fn execute_task(context: &TaskContext<'_>) -> Result<(), TaskFailure> {
    let pipeline_ref = context.manifest.get_pipeline(context.task_index);
    let pipeline_plan = pipeline_ref.map(|pipeline| pipeline.resolve(context.plan));
    let status = pipeline_plan.map_or("copy".into(), |pipeline| pipeline.label());
    let _heartbeat = reporter::start_heartbeat(status).context("cannot start a thread")?;

    let events_directory = context.output_directory.join(manifest::EVENTS_DIRECTORY);
    fs::create_dir_all(&events_directory).context("cannot create the task's directory")?;
    let events_path = event::get_event_path(&events_directory, context.task_index);
    let mut events = EventWriter::create(&events_path, context.task_index)?;
    let mut summary = TaskSummary::default();
    let source = TaskSource::open(context, &mut events)?;
    let (sink, output) = TaskSink::open(context)?;
    if let Some((pipeline_ref, pipeline_plan)) = pipeline_ref.zip(pipeline_plan) {
        let worker = Rc::new(create_worker(context, pipeline_ref)?);
        let mut pipeline = (pipeline_plan.build)(&worker, output);
        task::run_task(&mut *pipeline, 0, 0, |pipeline| {
            source.feed_pipeline(context, pipeline, &worker, &mut events, &mut summary)
        })?;
        pipeline.handle_signal(Signal::Finish)?;
        summary.metrics = worker.metrics.take();
    } else {
        source.copy_pairs(output)?;
    }
    sink.close(context, &mut summary)?;
    let bad_record_count = events.event_count;
    let metrics = summary.metrics.clone();
    events.write_event(&TaskEvent::Summary(Box::new(summary)))?;
    events.flush()?;
    if context.manifest.final_tasks().contains(&context.task_index) {
        upload_output(context)?;
    } else {
        sink::send_events_to_reducer(context, &events_path)?;
    }

    reporter::increment_counter("Engine", "Bad records", bad_record_count);
    reporter::increment_counter("Engine", "Combined records", metrics.combined);
    if context.manifest.reports_counters {
        for (name, &amount) in metrics.counters.iter().take(MAX_REPORTED_COUNTERS) {
            reporter::increment_counter("Job", name, amount);
        }
    }
    Ok(())
}

fn create_worker(context: &TaskContext<'_>, pipeline: &PipelineRef) -> Result<WorkerContext> {
    let scratch_directory = get_scratch_directory();
    let mut sides = SideDataMap::new();
    for (stage, files) in &pipeline.side_inputs {
        let load = &context.plan.sides[stage];
        let data = pairs::load_side_input(load, files, &context.shell, scratch_directory)?;
        sides.insert(*stage, data);
    }
    let reads_input = matches!(pipeline.resolve(context.plan).source, Source::Files { .. });
    Ok(WorkerContext {
        table_bytes: context.memory_bytes / 2,
        resident_limit: ResidentLimit::new(context.memory_bytes, 1),
        tolerates_bad_records: reads_input && context.settings.max_bad_records > 0,
        temp: Arc::new(TempDir::new(Some(scratch_directory))?),
        cancel: context.cancel.clone(),
        sides,
        throttle: None,
        expected_input_ratio: None.into(),
        metrics: Default::default(),
    })
}

/// Uploads the task's output directory as the attempt's directory.
fn upload_output(context: &TaskContext<'_>) -> Result<()> {
    let [existing_parent, attempt_path] = environment::get_attempt_directory()?;
    let upload_directory = get_scratch_directory().join("upload");
    let attempt_directory = upload_directory.join(attempt_path);
    fs::create_dir_all(attempt_directory.with_file_name(""))
        .and_then(|()| fs::rename(&context.output_directory, attempt_directory))
        .context("cannot write the task's output")?;
    // Unlike the environment, the manifest's URL cannot have been corrupted by the JVM's locale.
    let parent_url = context.manifest.output_url.join(existing_parent);
    get_cluster_file_system(&parent_url, &context.shell).upload(&upload_directory, &parent_url)
}
