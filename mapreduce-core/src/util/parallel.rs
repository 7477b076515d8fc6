//! Parallelism on scoped threads, limited to the job's thread count.
//!
//! A job runs on plain threads and owns no rayon pool. User code on a pool's thread would submit its
//! own rayon tasks to that pool, where they would wait for threads that the job keeps busy.

use std::cell::RefCell;
use std::io;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::thread::{self, Scope, ScopedJoinHandle};

use parking_lot::Mutex;

use crate::error::{Error, ErrorKind, Result};

/// The stack size of each thread. User code may recurse as deeply as on a main thread.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// Limits how many threads of one job run at once.
struct ThreadLimit {
    thread_count: usize,
    /// `thread_count` minus the running threads. It is briefly negative if a thread resumes after
    /// a join while another has taken its slot.
    idle_count: AtomicIsize,
}

thread_local! {
    /// The limit of the job that started this thread.
    static THREAD_LIMIT: RefCell<Option<Arc<ThreadLimit>>> = const { RefCell::new(None) };
}

fn get_thread_limit() -> Option<Arc<ThreadLimit>> {
    THREAD_LIMIT.with_borrow(Clone::clone)
}

/// The thread count of the enclosing [`run_with_threads`], or 1 outside any.
pub(crate) fn get_thread_count() -> usize {
    get_thread_limit().map_or(1, |limit| limit.thread_count)
}

/// Runs `work` on a new thread, on which [`map`] uses up to `thread_count` threads.
pub(crate) fn run_with_threads<T: Send>(
    thread_count: usize,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    fn spawn_error(error: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::with_source(ErrorKind::Usage, "cannot start a thread", error)
    }
    let limit = ThreadLimit::new(thread_count);
    let run = || thread::scope(|scope| join(spawn(scope, &limit, work).map_err(spawn_error)?));
    if rayon::current_thread_index().is_none() {
        return run();
    }
    // Blocking a thread of the caller's pool could starve the rayon tasks that user code waits
    // for. A rayon thread that waits for another pool keeps running its own pool's tasks.
    let waiting_pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    waiting_pool.map_err(spawn_error)?.install(run)
}

/// Like [`run_with_threads`], but on the calling thread, which saves starting one.
pub(crate) fn run_inline<T>(thread_count: usize, work: impl FnOnce() -> T) -> T {
    let outer_limit = THREAD_LIMIT.replace(Some(ThreadLimit::new(thread_count)));
    let result = work();
    THREAD_LIMIT.set(outer_limit);
    result
}

/// Applies `function` to each item, and returns the results in the order of `items`.
///
/// It runs on the calling thread and on as many helper threads as the job has idle, including those
/// that become idle meanwhile. If a thread cannot be started, the others do its share.
pub(crate) fn map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator + Send>,
    function: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    map_with_state(items, |(), item| function(item))
}

/// Like [`map`], with one `S` for each thread to reuse between items.
pub(crate) fn map_with_state<S: Default, I: Send, T: Send>(
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator + Send>,
    function: impl Fn(&mut S, I) -> T + Sync,
) -> Vec<T> {
    let queue = Mutex::new(items.into_iter().enumerate());
    // `before_item` gets the number of items still queued.
    let drain_queue = |before_item: &mut dyn FnMut(usize)| {
        let mut state = S::default();
        let mut results = Vec::new();
        loop {
            let mut items = queue.lock();
            let Some((index, item)) = items.next() else {
                return results;
            };
            let queued_count = items.len();
            drop(items);
            before_item(queued_count);
            results.push((index, function(&mut state, item)));
        }
    };
    let mut results = match &get_thread_limit() {
        None => drain_queue(&mut |_| {}),
        Some(limit) => thread::scope(|scope| {
            let run_helper = || {
                let results = drain_queue(&mut |_| {});
                limit.idle_count.fetch_add(1, Relaxed);
                results
            };
            let mut helpers = Vec::new();
            let mut results = drain_queue(&mut |queued_count| {
                for _ in 0..limit.acquire_slots(queued_count) {
                    // In a tiny job, the first helpers empty the queue before the rest start.
                    if queue.lock().len() == 0 {
                        limit.idle_count.fetch_add(1, Relaxed);
                    } else {
                        helpers.extend(spawn(scope, limit, run_helper).ok());
                    }
                }
            });
            limit.idle_count.fetch_add(1, Relaxed);
            results.extend(helpers.into_iter().flat_map(join));
            limit.idle_count.fetch_sub(1, Relaxed);
            results
        }),
    };
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

impl ThreadLimit {
    fn new(thread_count: usize) -> Arc<Self> {
        Arc::new(Self {
            thread_count,
            idle_count: AtomicIsize::new(thread_count as isize - 1),
        })
    }

    /// Takes up to `max_count` idle slots, and returns how many it took.
    fn acquire_slots(&self, max_count: usize) -> isize {
        let available = |idle_count: isize| idle_count.clamp(0, max_count as isize);
        let subtract = |idle_count| Some(idle_count - available(idle_count));
        (self.idle_count.fetch_update(Relaxed, Relaxed, subtract)).map_or(0, available)
    }
}

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    limit: &'scope Arc<ThreadLimit>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    let builder = thread::Builder::new().name("mapreduce".into());
    builder.stack_size(STACK_BYTES).spawn_scoped(scope, || {
        THREAD_LIMIT.set(Some(limit.clone()));
        work()
    })
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn map_uses_every_thread_and_keeps_item_order() {
        let barrier = Barrier::new(4);
        let double = |number: usize| {
            barrier.wait();
            2 * number
        };
        let results = run_with_threads(4, || Ok([map(0..8, double), map(0..8, double)]));
        assert_eq!(results.unwrap(), [[0, 2, 4, 6, 8, 10, 12, 14]; 2]);
    }

    #[test]
    fn map_stays_on_calling_thread_outside_job() {
        let get_id = |_| thread::current().id();
        assert_eq!(map(0..3, get_id), [thread::current().id(); 3]);
    }
}
