//! Runs a plan as Hadoop Streaming jobs, with this program as their map and reduce tasks.
//!
//! ```text
//!  driver/   plan ─▶ jobs ─▶ a manifest each ─▶ ClusterBackend::run_job ─▶ events ─▶ … ─▶ commit
//!                                │                                           ▲
//!  worker/   The launcher starts the program with the driver's arguments. It builds the
//!            same plan, and runs the pipeline that the manifest names.       │
//!                                                                            │
//!            lines of a split ─┐                   ┌▶ the shuffle            │
//!            whole files ──────┼──▶ the pipeline ──┼▶ pair files ─┐          │
//!            pair files ───────┤                   └▶ part files ─┴▶ the attempt's directory
//!            the shuffle ──────┘
//! ```
//!
//! Streaming's own formats rewrite line endings, and have their own rules for decompression and part
//! names. So its pipes carry only the shuffle, and the lines of large uncompressed files with their
//! offsets. A task reads any other file itself, writes files with the local runner's code, and
//! uploads them to the attempt's directory, which Hadoop's committer keeps or discards.
//!
//! Tasks are indexed in input order or key order. The task index and a sequence number therefore
//! order the values of a key, and the part files concatenate to the local runner's output.
//!
//! To support another cluster, implement [`ClusterBackend`] in a new directory, and add it to
//! [`BACKENDS`] under a new [`Runner`].

mod backend;
mod binary;
mod driver;
#[cfg(feature = "emr")]
mod emr;
mod error;
mod event;
mod hadoop;
mod manifest;
mod pairs;
mod streaming;
pub(crate) mod worker;

use parking_lot::Mutex;

use self::backend::ClusterBackend;

use self::driver::context::DriverContext;
use self::manifest::RunOutcome;
use super::config::Settings;
use super::context::RunContext;
use super::options::{ClusterOptions, Runner};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::report::Report;

type Connect = fn(&ClusterOptions) -> Result<Box<dyn ClusterBackend>>;

/// An optional backend is behind the Cargo feature that has its runner's name.
const BACKENDS: &[(Runner, Connect)] = &[
    (Runner::Hadoop, hadoop::connect),
    #[cfg(feature = "emr")]
    (Runner::Emr, emr::connect),
];

pub(crate) fn run(plan: &Plan, settings: &Settings, context: &RunContext) -> Result<Report> {
    // A program may run several plans, and a task replays the earlier runs to reach its own.
    static OUTCOMES: Mutex<Vec<Option<RunOutcome>>> = Mutex::new(Vec::new());
    let mut outcomes = OUTCOMES.lock();
    let earlier_runs = outcomes.clone();
    let run_index = earlier_runs.len();
    outcomes.push(None);
    drop(outcomes);

    if worker::is_task() {
        return worker::run_task_or_replay(plan, settings, &context.cancel, run_index);
    }
    let result = connect(&settings.cluster).and_then(|backend| {
        let context = DriverContext {
            plan,
            settings,
            run: context,
            backend: &*backend,
        };
        driver::run(context, earlier_runs)
    });
    OUTCOMES.lock()[run_index] = Some(result.clone().map_err(Into::into));
    result
}

/// Returns the commands that [`run`] would submit.
pub(crate) fn explain(plan: &Plan, settings: &Settings) -> Result<String> {
    driver::explain(DriverContext {
        plan,
        settings,
        run: &RunContext::default(),
        backend: &*connect(&settings.cluster)?,
    })
}

fn connect(options: &ClusterOptions) -> Result<Box<dyn ClusterBackend>> {
    let runner = options.runner;
    match BACKENDS.iter().find(|backend| backend.0 == runner) {
        Some((_, connect)) => connect(options),
        None => Err(Error::missing_feature(
            format_args!("`--runner {runner}`"),
            &runner.to_string(),
        )),
    }
}
