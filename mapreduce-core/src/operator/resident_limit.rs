//! Enforces the memory limit by measurement, where size estimates are too low.
//!
//! [`heap_size`](super::heap_size) cannot see a `Box`, spare capacity, a field that serde skips, or
//! a value that grows when it is combined. So operators that accumulate values with a destructor
//! also sample the process's resident set size (RSS), and stop accumulating at the job's limit.

use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::timer::IntervalTimer;
use crate::util::os_hints::release_free_memory;

/// The growth that is allowed under any budget, as stacks and batches are outside of it.
const MIN_GROWTH_BYTES: usize = 16 << 20;
/// An upper bound on how fast one thread grows the RSS.
const BYTES_PER_MICROSECOND: usize = 20 << 10;

/// The RSS that a job must stay below.
#[derive(Clone, Copy)]
pub(crate) struct ResidentLimit {
    limit_bytes: usize,
    thread_count: usize,
}

impl ResidentLimit {
    /// Allows `memory_bytes` on top of the current RSS, less a margin for growth between samples.
    pub(crate) fn new(memory_bytes: usize, thread_count: usize) -> Self {
        let growth = (memory_bytes / 8 * 7).max(MIN_GROWTH_BYTES);
        Self {
            limit_bytes: growth.saturating_add(measure_resident_bytes()),
            thread_count,
        }
    }

    /// Runs `load`, and raises the limit by the memory that it leaves resident.
    pub(crate) fn exclude_growth<T>(&mut self, load: impl FnOnce() -> T) -> T {
        let initial_bytes = measure_resident_bytes();
        let result = load();
        let growth = measure_resident_bytes().saturating_sub(initial_bytes);
        self.limit_bytes = self.limit_bytes.saturating_add(growth);
        result
    }
}

/// One operator's periodic comparison of the RSS with a [`ResidentLimit`].
pub(crate) struct MemoryMonitor {
    limit: ResidentLimit,
    /// What each worker is still expected to allocate elsewhere. It counts as used.
    pub(super) reserved_bytes: usize,
    /// The result of the last measurement.
    pub(super) is_exceeded: bool,
    timer: IntervalTimer,
    next_release: Instant,
}

impl MemoryMonitor {
    pub(crate) fn new(limit: ResidentLimit) -> Self {
        Self {
            limit,
            reserved_bytes: 0,
            is_exceeded: false,
            timer: IntervalTimer::new(),
            next_release: Instant::now(),
        }
    }

    /// Returns whether the limit is exceeded. To be called for each value.
    #[inline(always)]
    pub(super) fn poll(&mut self) -> bool {
        self.is_exceeded || self.timer.poll() && self.measure()
    }

    /// Returns whether the limit is exceeded. To be called for each batch.
    pub(crate) fn poll_now(&mut self) -> bool {
        if self.timer.poll_now() {
            self.measure();
        }
        self.is_exceeded
    }

    #[cold]
    fn measure(&mut self) -> bool {
        let limit = self.limit;
        let available = limit.limit_bytes.saturating_sub(measure_resident_bytes());
        let headroom = (available / limit.thread_count).saturating_sub(self.reserved_bytes);
        // The next measurement is not needed until the workers could have used up the headroom.
        self.timer.deadline += Duration::from_micros((headroom / BYTES_PER_MICROSECOND) as u64);
        self.is_exceeded = headroom == 0;
        self.is_exceeded
    }

    /// Returns freed memory to the operating system, spending at most a tenth of the time on that.
    pub(super) fn release_memory(&mut self) {
        self.is_exceeded = false;
        let start = Instant::now();
        if start >= self.next_release {
            release_free_memory();
            self.next_release = start + 10 * start.elapsed();
        }
    }
}

/// The RSS of this process, or 0 if the platform does not report it.
fn measure_resident_bytes() -> usize {
    try_measure_resident_bytes().unwrap_or(0)
}

fn try_measure_resident_bytes() -> Option<usize> {
    // This is much faster than `sysinfo`, and omits mapped files, which the kernel can evict.
    #[cfg(target_os = "linux")]
    if let Ok(statm) = std::fs::read_to_string("/proc/self/statm") {
        let parse_field = |index| statm.split(' ').nth(index)?.parse::<usize>().ok();
        let anonymous_pages = parse_field(1)?.saturating_sub(parse_field(2)?);
        return Some(anonymous_pages * rustix::param::page_size());
    }
    let pid = sysinfo::get_current_pid().ok()?;
    let mut system = System::new().ok()?;
    let kind = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
    system.process(pid)?.memory().try_into().ok()
}
