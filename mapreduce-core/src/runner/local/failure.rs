//! Stopping a pipeline so that it reports the same error on every run.
//!
//! When a task fails, later tasks are abandoned but earlier ones finish. The error reported is then
//! the first in input order, whichever worker hit it and whenever.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::Mutex;

use crate::error::{Error, ErrorKind, Result};

/// The task number of a worker that flushes its pipeline, after all real tasks.
pub(super) const FINISH_TASK: u64 = u64::MAX - 1;
/// The task number of a worker that is not running, and `failed_task` until a task fails.
const NO_TASK: u64 = u64::MAX;

pub(super) struct FailureTracker<'a> {
    /// For each worker, its current task, or an earlier one while it claims the next.
    current_tasks: Vec<AtomicU64>,
    /// The earliest task that has failed.
    failed_task: AtomicU64,
    failures: Mutex<Vec<(u64, Error)>>,
    /// Wakes the workers that wait for the failed task's output.
    abort_destination: &'a (dyn Fn() + Sync),
}

impl<'a> FailureTracker<'a> {
    pub(super) fn new(worker_count: usize, abort_destination: &'a (dyn Fn() + Sync)) -> Self {
        Self {
            current_tasks: (0..worker_count).map(|_| NO_TASK.into()).collect(),
            failed_task: NO_TASK.into(),
            failures: Mutex::default(),
            abort_destination,
        }
    }

    /// Records a worker's current task. Fails if that task is to be abandoned.
    pub(super) fn enter_task(&self, worker_index: usize, task: u64) -> Result<()> {
        self.current_tasks[worker_index].store(task, SeqCst);
        if task >= self.failed_task.load(SeqCst) {
            return Err(Error::cancelled());
        }
        Ok(())
    }

    pub(super) fn finish_worker(&self, worker_index: usize, result: Result<()>) {
        let current_task = &self.current_tasks[worker_index];
        if let Err(error) = result {
            let task = current_task.load(SeqCst);
            self.failures.lock().push((task, error));
            self.failed_task.fetch_min(task, SeqCst);
        }
        current_task.store(NO_TASK, SeqCst);
        let failed_task = self.failed_task.load(SeqCst);
        let is_abandoned = |task: &AtomicU64| task.load(SeqCst) >= failed_task;
        if failed_task != NO_TASK && self.current_tasks.iter().all(is_abandoned) {
            (self.abort_destination)();
        }
    }

    /// The error of the earliest failed task. Cancellations rank last, as other errors cause them.
    pub(super) fn into_result(self) -> Result<()> {
        let failures = self.failures.into_inner().into_iter();
        failures
            .min_by_key(|(task, error)| (error.kind() == ErrorKind::Cancelled, *task))
            .map_or(Ok(()), |(_, error)| Err(error))
    }
}
