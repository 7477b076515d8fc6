//! Dividing `--memory` among the parts of a job, and choosing its worker count.
//!
//! Finished shuffles that stay in memory take at most two thirds. Of the remainder, a pipeline's
//! input gets up to half, and its destination the rest. The 32 MiB that the process may use beyond
//! the budget cover code, stacks, and the batches of the first workers.

use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::runner::config::Settings;
use crate::util::os_hints;

/// The budget if the machine's memory is unknown.
const FALLBACK_MEMORY_BYTES: usize = 1 << 30;
/// This many workers may run with any budget: the 32 MiB beyond it cover their batches.
const BASE_WORKER_COUNT: usize = 4;
/// Beyond `BASE_WORKER_COUNT`, a job runs at most one worker per this many bytes.
const MIN_WORKER_BYTES: usize = 8 << 20;
/// The memory reserved for the batches of each worker beyond `BASE_WORKER_COUNT`.
const WORKER_BATCH_BYTES: usize = 2 << 20;
/// The address space that glibc reserves for each thread's arena. It may also retain this much
/// freed memory there.
const MALLOC_ARENA_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryBudget {
    pub(super) worker_count: usize,
    /// `--memory`, or its default.
    pub(super) limit_bytes: usize,
    /// The part of `limit_bytes` for the batches of the workers beyond `BASE_WORKER_COUNT`.
    batch_bytes: usize,
    /// The part of `limit_bytes` that is not yet reserved.
    available_bytes: usize,
}

impl MemoryBudget {
    #[cfg_attr(not(target_os = "linux"), allow(unused_mut))]
    pub(crate) fn new(settings: &Settings) -> Self {
        let core_count = || std::thread::available_parallelism().map_or(1, usize::from);
        let mut worker_count = settings.threads.unwrap_or_else(core_count).max(1);
        let mut limit_bytes = settings.memory.unwrap_or_else(|| {
            (*PHYSICAL_MEMORY_BYTES).map_or(FALLBACK_MEMORY_BYTES, |bytes| bytes / 2)
        });
        #[cfg(target_os = "linux")]
        for (free_bytes, thread_bytes) in get_mapping_limits() {
            // Threads may take half of the limit, and the budget a third of the other half: alignment
            // gaps and spare capacity can double it, and the last third is for user code.
            worker_count = worker_count.min((free_bytes / 2 / thread_bytes).max(1));
            if settings.memory.is_none() {
                limit_bytes = limit_bytes.min((free_bytes / 6).max(MIN_WORKER_BYTES));
            }
        }
        worker_count = worker_count.min((limit_bytes / MIN_WORKER_BYTES).max(BASE_WORKER_COUNT));
        let batch_bytes = worker_count.saturating_sub(BASE_WORKER_COUNT) * WORKER_BATCH_BYTES;
        Self {
            worker_count,
            limit_bytes,
            batch_bytes,
            available_bytes: limit_bytes - batch_bytes,
        }
    }

    /// Stops the allocator from retaining freed memory, if that could exceed the budget. The setting
    /// lasts for the rest of the process, so only `main` may call this.
    pub(crate) fn configure_allocator(self) {
        if self.available_bytes < 2 * MALLOC_ARENA_BYTES * self.worker_count {
            os_hints::disable_malloc_retention();
        }
    }

    /// The budget without `reserved_bytes`. A quarter always remains, so that the job can progress.
    pub(super) fn reserve(self, reserved_bytes: usize) -> Self {
        let remaining_bytes = self.available_bytes.saturating_sub(reserved_bytes);
        Self {
            available_bytes: remaining_bytes.max(self.available_bytes / 4),
            ..self
        }
    }

    /// For all finished shuffles that stay in memory between stages.
    pub(super) fn retainable_bytes(self) -> usize {
        self.available_bytes / 3 * 2
    }

    /// For the buffers and decoders of all input readers. It decides which compression windows are
    /// refused, so it must not shrink with the worker count.
    pub(super) fn input_bytes(self) -> usize {
        (self.available_bytes + self.batch_bytes) / 2
    }

    /// For the rows that wait to be written to the output in order.
    pub(super) fn output_bytes(self) -> usize {
        self.available_bytes / 3
    }

    /// For the long pairs that workers have emitted and not yet passed on.
    pub(super) fn long_pair_bytes(self) -> usize {
        self.available_bytes / 16
    }

    /// For one worker's reader of a finished shuffle.
    pub(super) fn shuffle_reader_bytes(self) -> usize {
        self.per_worker_bytes() / 5
    }

    /// For one worker's combining table and shuffle buffer together.
    pub(super) fn per_worker_bytes(self) -> usize {
        self.available_bytes / self.worker_count
    }
}

/// Starts to read [`PHYSICAL_MEMORY_BYTES`] on another thread. It opens about 15 files, which is a
/// tenth of a tiny job's time unless it overlaps with argument parsing.
pub(crate) fn prefetch_physical_memory() {
    // The thread's malloc arena would count against such a limit.
    #[cfg(target_os = "linux")]
    if get_mapping_limits().next().is_some() {
        return;
    }
    // If no thread starts, the first use reads the value.
    drop(std::thread::Builder::new().spawn(|| *PHYSICAL_MEMORY_BYTES));
}

/// The machine's memory, or the limit of this process's control group if that is less.
static PHYSICAL_MEMORY_BYTES: LazyLock<Option<usize>> = LazyLock::new(|| {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let cgroup_bytes = sysinfo::get_current_pid().ok().and_then(|pid| {
        let kind = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
        Some(system.process(pid)?.cgroup_limits()?.total_memory)
    });
    let limits = cgroup_bytes.into_iter().chain([system.total_memory()]);
    usize::try_from(limits.filter(|&bytes| bytes > 0).min()?).ok()
});

/// For `RLIMIT_AS` and `RLIMIT_DATA`, where set: the bytes that are not yet mapped, and the bytes that
/// each thread maps. These limits count mappings whether they are resident or not.
#[cfg(target_os = "linux")]
fn get_mapping_limits() -> impl Iterator<Item = (usize, usize)> {
    use rustix::process::{Resource, getrlimit};

    use crate::util::parallel::STACK_BYTES;
    let resources = [
        (Resource::As, "VmSize:", STACK_BYTES + MALLOC_ARENA_BYTES),
        (Resource::Data, "VmData:", STACK_BYTES),
    ];
    let get_mapped_bytes = |field: &str| {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let kibibytes = status.split_once(field)?.1.split_whitespace().next()?;
        Some(kibibytes.parse::<usize>().ok()? << 10)
    };
    (resources.into_iter()).filter_map(move |(resource, field, thread_bytes)| {
        let limit_bytes = usize::try_from(getrlimit(resource).current?).ok()?;
        let mapped_bytes = get_mapped_bytes(field).unwrap_or(0);
        Some((limit_bytes.saturating_sub(mapped_bytes), thread_bytes))
    })
}
