//! Passing the output of parallel tasks to a consumer in task order, in bounded memory.
//!
//! There is no consumer thread. A worker that finds items ready and the consumer idle calls it
//! itself, outside the lock, while the other workers keep queueing.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::{Error, Result};

/// Receives the items, one at a time.
pub(crate) type Consumer<T> = Box<dyn FnMut(T) -> Result<()> + Send>;

/// Puts the items of tasks `0..` in order. Workers must claim tasks in that order, and end each.
pub(crate) struct ReorderBuffer<T> {
    limit_bytes: usize,
    state: Mutex<State<T>>,
    state_changed: Condvar,
}

struct State<T> {
    /// Every earlier task has been consumed.
    current_task: u64,
    tasks: BTreeMap<u64, TaskQueue<T>>,
    queued_bytes: usize,
    /// `None` while a worker is calling it.
    consumer: Option<Consumer<T>>,
    failure: Option<Error>,
}

struct TaskQueue<T> {
    items: VecDeque<(T, usize)>,
    has_ended: bool,
}

impl<T> ReorderBuffer<T> {
    /// Queues at most `limit_bytes`, plus one item of the current task.
    pub(crate) fn new(limit_bytes: usize, consumer: Consumer<T>) -> Self {
        let state = State {
            current_task: 0,
            tasks: BTreeMap::new(),
            queued_bytes: 0,
            consumer: Some(consumer),
            failure: None,
        };
        Self {
            limit_bytes,
            state: Mutex::new(state),
            state_changed: Condvar::new(),
        }
    }

    /// Adds an item to a task, waiting while the task is too far ahead.
    ///
    /// Once the consumer has failed, every call returns its error.
    pub(crate) fn push(&self, task: u64, item: T, item_bytes: usize) -> Result<()> {
        let mut state = self.state.lock();
        loop {
            state.check_failure()?;
            let is_next = task == state.current_task && state.task(task).items.is_empty();
            if is_next || state.queued_bytes + item_bytes <= self.limit_bytes {
                break;
            }
            self.state_changed.wait(&mut state);
        }
        state.queued_bytes += item_bytes;
        state.task(task).items.push_back((item, item_bytes));
        self.consume_ready_items(state)
    }

    /// Declares that a task has no more items. When all such calls have returned, all is consumed.
    pub(crate) fn end(&self, task: u64) -> Result<()> {
        let mut state = self.state.lock();
        state.check_failure()?;
        state.task(task).has_ended = true;
        self.consume_ready_items(state)
    }

    /// Fails every waiting and later call with [`Error::cancelled`].
    pub(crate) fn abort(&self) {
        self.fail(Error::cancelled());
    }

    /// Fails every waiting and later call with `error`, unless there is an earlier failure.
    fn fail(&self, error: Error) {
        self.state.lock().failure.get_or_insert(error);
        self.state_changed.notify_all();
    }

    /// Runs `work`, and passes its error or panic on to every waiting and later call.
    pub(crate) fn abort_on_failure(&self, work: impl FnOnce() -> Result<()>) {
        let guard = AbortOnPanic(self);
        work().unwrap_or_else(|error| self.fail(error));
        std::mem::forget(guard);
    }

    /// Confirms, after the last task, that nothing failed or was left unconsumed.
    pub(crate) fn finish(&self) -> Result<()> {
        let state = self.state.lock();
        state.check_failure()?;
        assert!(
            state.tasks.is_empty(),
            "task {} never ended",
            state.current_task
        );
        Ok(())
    }

    fn consume_ready_items<'a>(&'a self, mut state: MutexGuard<'a, State<T>>) -> Result<()> {
        let Some(mut consumer) = state.consumer.take() else {
            return Ok(());
        };
        loop {
            let item = state.next_item();
            self.state_changed.notify_all();
            let Some(item) = item else {
                state.consumer = Some(consumer);
                return Ok(());
            };
            drop(state);
            self.abort_on_failure(|| consumer(item));
            state = self.state.lock();
            state.check_failure()?;
        }
    }
}

impl<T> State<T> {
    fn check_failure(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn task(&mut self, task: u64) -> &mut TaskQueue<T> {
        self.tasks.entry(task).or_insert_with(|| TaskQueue {
            items: VecDeque::new(),
            has_ended: false,
        })
    }

    fn next_item(&mut self) -> Option<T> {
        loop {
            let task = self.tasks.get_mut(&self.current_task)?;
            if let Some((item, item_bytes)) = task.items.pop_front() {
                self.queued_bytes -= item_bytes;
                return Some(item);
            }
            if !task.has_ended {
                return None;
            }
            self.tasks.remove(&self.current_task);
            self.current_task += 1;
        }
    }
}

struct AbortOnPanic<'a, T>(&'a ReorderBuffer<T>);

impl<T> Drop for AbortOnPanic<'_, T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
    use std::sync::{Arc, mpsc};
    use std::thread;

    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn items_arrive_in_task_order_within_limit() {
        const THREADS: usize = 4;
        let items = |task: u64| (0..task % 7).map(move |item| (task, item));
        for limit in [0, 5] {
            let pending_count = Arc::new(AtomicUsize::new(0));
            let (sender, received) = mpsc::channel();
            let consumer_count = Arc::clone(&pending_count);
            let consumer = move |item| {
                assert!(consumer_count.fetch_sub(1, SeqCst) <= limit + THREADS + 2);
                sender.send(item).unwrap();
                Ok(())
            };
            let buffer = ReorderBuffer::new(limit, Box::new(consumer));
            let next = AtomicU64::new(0);
            let work = || {
                while let task @ ..500 = next.fetch_add(1, SeqCst) {
                    for item in items(task) {
                        pending_count.fetch_add(1, SeqCst);
                        buffer.push(task, item, 1).unwrap();
                    }
                    buffer.end(task).unwrap();
                }
            };
            thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
            buffer.finish().unwrap();
            assert!(received.try_iter().eq((0..500).flat_map(items)));
        }
    }

    /// The error of a worker that waits to push while `interrupt` runs.
    fn get_waiter_error(consumer: Consumer<()>, interrupt: fn(&ReorderBuffer<()>)) -> ErrorKind {
        let buffer = ReorderBuffer::new(0, consumer);
        thread::scope(|scope| {
            let waiter = scope.spawn(|| buffer.push(1, (), 1));
            let _ = scope.spawn(|| interrupt(&buffer)).join();
            waiter.join().unwrap().unwrap_err().kind()
        })
    }

    #[test]
    fn abort_error_or_panic_wakes_waiters() {
        let push = |buffer: &ReorderBuffer<()>| drop(buffer.push(0, (), 1));
        let aborted = get_waiter_error(Box::new(Ok), ReorderBuffer::abort);
        assert_eq!(aborted, ErrorKind::Cancelled);
        let full = |()| Err(Error::new(ErrorKind::Output, "full"));
        assert_eq!(get_waiter_error(Box::new(full), push), ErrorKind::Output);
        let panicked = get_waiter_error(Box::new(|()| panic!("a bug")), push);
        assert_eq!(panicked, ErrorKind::Cancelled);
    }
}
