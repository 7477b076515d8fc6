//! The runner for one machine: it runs a plan's stages in order, each on every core.

pub(crate) mod budget;
mod checkpoint;
mod engine;
mod failure;
mod pipeline;
mod stage;
pub(crate) mod stored;

use self::budget::MemoryBudget;
use self::engine::Engine;
use super::config::Settings;
use super::context::RunContext;
use crate::error::Result;
use crate::plan::Plan;
use crate::report::Report;
use crate::util::parallel::{run_inline, run_with_threads};

pub(super) fn run(plan: &Plan, settings: &Settings, context: &RunContext) -> Result<Report> {
    let budget = MemoryBudget::new(settings);
    tracing::debug!(
        memory_bytes = budget.limit_bytes,
        worker_count = budget.worker_count,
        "chose the memory budget"
    );
    let engine = run_with_threads(budget.worker_count, || {
        let mut engine = Engine::new(plan, settings, context, budget)?;
        plan.execute(&mut engine).map(|()| engine)
    })?;
    // Return to this thread before the commit, because it receives the signals. A Ctrl-C that cut
    // the input short has then been handled, however busy the machine, and cancels the commit.
    run_inline(budget.worker_count, || engine.commit())
}
