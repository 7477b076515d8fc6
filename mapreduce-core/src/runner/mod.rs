//! Executing a plan, on this machine or on a cluster.

mod bad_records;
pub(crate) mod cluster;
pub(crate) mod config;
pub(crate) mod context;
pub(crate) mod inputs;
pub(crate) mod local;
pub(crate) mod options;
pub(crate) mod progress;
pub(crate) mod task;

use std::time::Instant;

pub use self::options::Runner;

use self::config::Settings;
use self::context::RunContext;
use crate::error::Result;
use crate::plan::Plan;
use crate::report::Report;

pub(crate) fn run(plan: &Plan, settings: &Settings, context: &RunContext) -> Result<Report> {
    let start_time = Instant::now();
    let mut report = match settings.cluster.runner {
        Runner::Local => local::run(plan, settings, context)?,
        _ => cluster::run(plan, settings, context)?,
    };
    report.elapsed = start_time.elapsed();
    Ok(report)
}

/// The plan's stages, and the commands that would submit them to a cluster.
pub(crate) fn explain(plan: &Plan, settings: &Settings) -> Result<String> {
    if settings.cluster.runner == Runner::Local {
        return Ok(plan.explain());
    }
    let commands = cluster::explain(plan, settings)?;
    Ok(format!("{}\n{commands}", plan.explain()))
}
