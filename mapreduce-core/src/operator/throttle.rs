//! Limiting how many workers run at once while they emit long pairs.
//!
//! A pair's length is known only once user code has built it. So before it starts a task, a worker
//! reserves memory for a pair as long as the longest so far.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::batch::memory_semaphore::{MemoryPermit, MemorySemaphore};
use crate::util::buffer::LONG_RECORD_BYTES;

/// With this much memory for each worker, all start without knowing the length of the pairs.
const AMPLE_WORKER_BYTES: usize = 256 << 20;
/// With less, two workers start, and their number doubles at this interval until one of them emits
/// a batch or ends a task.
const RAMP_INTERVAL: Duration = Duration::from_millis(500);

/// The state that the workers of one pipeline share.
pub(crate) struct LongPairThrottle {
    semaphore: Arc<MemorySemaphore>,
    /// The size of the largest emitted batch. A long pair fills a batch alone. `None` until known.
    max_batch_bytes: Mutex<Option<usize>>,
    size_known: Condvar,
}

pub(crate) struct ThrottleHandle {
    throttle: Arc<LongPairThrottle>,
    permit: MemoryPermit,
    has_recorded_size: Cell<bool>,
}

impl LongPairThrottle {
    /// `long_pair_bytes` is for the long pairs of all workers, except that of the earliest task.
    pub(crate) fn new(long_pair_bytes: usize, per_worker_bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            semaphore: MemorySemaphore::new(long_pair_bytes),
            max_batch_bytes: Mutex::new((per_worker_bytes >= AMPLE_WORKER_BYTES).then_some(0)),
            size_known: Condvar::new(),
        })
    }

    /// Waits until the worker at `worker_index` may start, and returns its handle.
    pub(crate) fn admit_worker(self: &Arc<Self>, worker_index: usize) -> ThrottleHandle {
        let timeout = RAMP_INTERVAL * worker_index.max(1).ilog2();
        let is_unknown = |bytes: &mut Option<usize>| bytes.is_none() && !timeout.is_zero();
        (self.size_known).wait_while_for(&mut self.max_batch_bytes.lock(), is_unknown, timeout);
        ThrottleHandle {
            throttle: self.clone(),
            permit: MemoryPermit::new(&self.semaphore),
            has_recorded_size: Cell::new(false),
        }
    }
}

impl ThrottleHandle {
    /// Waits until there is memory for the longest pair so far, or `task` is the earliest.
    pub(crate) fn begin_task(&self, task: u64) {
        self.permit.begin_task(task);
        let max_batch_bytes = *self.throttle.max_batch_bytes.lock();
        self.permit.acquire(max_batch_bytes.unwrap_or(0));
    }

    /// Waits until there is memory to pass on a batch of `batch_bytes`.
    pub(crate) fn reserve_batch(&self, batch_bytes: usize) {
        if !self.has_recorded_size.replace(true) || batch_bytes > LONG_RECORD_BYTES {
            let mut max_batch_bytes = self.throttle.max_batch_bytes.lock();
            *max_batch_bytes = (*max_batch_bytes).max(Some(batch_bytes));
            drop(max_batch_bytes);
            self.throttle.size_known.notify_all();
            self.permit.acquire(batch_bytes);
        }
    }

    pub(crate) fn end_task(&self) {
        self.reserve_batch(0);
        self.permit.end_task();
    }
}

impl Drop for ThrottleHandle {
    fn drop(&mut self) {
        self.end_task();
    }
}
