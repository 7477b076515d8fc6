//! Limits the memory that all workers together hold for long records.
//!
//! A worker that needs more waits until others release theirs, or until its task is the earliest.
//! The earliest task never waits, so a record of any length makes progress, and so do the tasks
//! that wait for its end offset or for its output.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use crate::util::buffer::{LONG_RECORD_BYTES, RECORD_COPY_COUNT};

pub(crate) struct MemorySemaphore {
    capacity_bytes: usize,
    state: Mutex<State>,
    on_release: Condvar,
}

#[derive(Default)]
struct State {
    used_bytes: usize,
    running_tasks: BTreeSet<u64>,
}

/// The memory that one worker holds of a [`MemorySemaphore`].
pub(crate) struct MemoryPermit {
    semaphore: Arc<MemorySemaphore>,
    task: Cell<Option<u64>>,
    held_bytes: Cell<usize>,
}

impl MemorySemaphore {
    pub(crate) fn new(capacity_bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            capacity_bytes,
            state: Mutex::default(),
            on_release: Condvar::new(),
        })
    }
}

impl MemoryPermit {
    pub(crate) fn new(semaphore: &Arc<MemorySemaphore>) -> Self {
        Self {
            semaphore: semaphore.clone(),
            task: Cell::default(),
            held_bytes: Cell::default(),
        }
    }

    /// Tasks must begin in ascending order, across all permits.
    pub(crate) fn begin_task(&self, task: u64) {
        self.task.set(Some(task));
        self.semaphore.state.lock().running_tasks.insert(task);
    }

    pub(crate) fn end_task(&self) {
        if let Some(task) = self.task.take() {
            self.semaphore.state.lock().running_tasks.remove(&task);
        }
        self.release();
    }

    /// Blocks until the permit holds enough memory for a record of `record_bytes`.
    pub(crate) fn acquire(&self, record_bytes: usize) {
        let required_bytes = RECORD_COPY_COUNT * record_bytes;
        if record_bytes <= LONG_RECORD_BYTES || required_bytes <= self.held_bytes.get() {
            return;
        }
        let added_bytes = required_bytes - self.held_bytes.replace(required_bytes);
        let mut state = self.semaphore.state.lock();
        self.semaphore.on_release.wait_while(&mut state, |state| {
            state.used_bytes + added_bytes > self.semaphore.capacity_bytes
                && state.running_tasks.first().copied() != self.task.get()
        });
        state.used_bytes += added_bytes;
    }

    pub(crate) fn is_held(&self) -> bool {
        self.held_bytes.get() > 0
    }

    pub(crate) fn release(&self) {
        self.semaphore.state.lock().used_bytes -= self.held_bytes.take();
        self.semaphore.on_release.notify_all();
    }
}
