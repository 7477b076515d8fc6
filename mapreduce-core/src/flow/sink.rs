//! Named outputs and custom sinks.

use std::rc::Rc;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use super::{Flow, PlanBuilder};
use crate::error::{Error, ErrorKind, JobResult, Result};
use crate::job::Job;
use crate::job::results::Results;
use crate::key::{self, Key};
use crate::operator::apply::map_user_error;
use crate::operator::batch::PairBatch;
use crate::operator::collect::CollectedPairs;
use crate::operator::pipeline::{Collector, Signal};
use crate::operator::resident_limit::MemoryMonitor;
use crate::operator::worker::WorkerContext;
use crate::plan::pipeline::{PipelineSet, TypedPipelines};
use crate::plan::planner::Planner;
use crate::plan::{SinkHandle, Target};
use crate::util::panic::catch_panic;
use crate::util::reorder_buffer::ReorderBuffer;

/// The limit on batches that wait for earlier tasks. It is outside the memory budget.
const QUEUE_BYTES: usize = 4 << 20;

/// A destination of your own for a job's results, such as a database.
///
/// It gets the pairs in their order, one at a time, on the workers' threads. If the job
/// fails, the sink is dropped without a commit.
///
/// ```
/// use mapreduce_core::{Flow, Input, JobResult, Sink};
///
/// struct Printed;
///
/// impl Sink<String, u64> for Printed {
///     fn write(&mut self, word: String, count: u64) -> JobResult {
///         println!("{word} came {count} times");
///         Ok(())
///     }
/// }
///
/// let counts = Flow::<String, ()>::lines("text", |word, out| out.emit(word, ())).group().count();
/// counts.into_job().send_to(Printed).input(Input::from_bytes("words", "a\na\n".into())).run()?;
/// # Ok::<(), mapreduce_core::Error>(())
/// ```
pub trait Sink<K, V>: Send + Sized + 'static {
    /// Takes the next pair.
    ///
    /// # Errors
    /// An error fails the job.
    fn write(&mut self, key: K, value: V) -> JobResult;

    /// Makes the pairs durable. It is called once every stage of the job has succeeded.
    ///
    /// # Errors
    /// An error fails the job, and its output directory does not appear.
    fn commit(self) -> JobResult {
        Ok(())
    }
}

/// Flows that end in outputs or sinks, to be run as one job.
///
/// ```no_run
/// use mapreduce_core::prelude::*;
///
/// let counts = Flow::<String, ()>::lines("text", |word, out| out.emit(word, ())).group().count().share();
/// let sinks = counts.flow().write_to("all").and(counts.flow().top(10).write_to("top"));
/// sinks.into_job().input("words.txt").output("counts").run()?; // counts/all/ and counts/top/
/// # Ok::<(), mapreduce_core::Error>(())
/// ```
#[must_use = "sinks get nothing until they are made a job, and that is run"]
pub struct Sinks(PlanBuilder<()>);

impl Sinks {
    /// These sinks and those of `other`. They are filled in that order.
    pub fn and(self, other: Self) -> Self {
        Self(self.0.and(other.0).then(|_, _| Ok(())))
    }

    /// As [`Job::run_on`]. [`Results::take_sink`] returns the pairs of each named sink.
    ///
    /// # Errors
    /// If the job fails.
    pub fn run_on(
        self,
        lines: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Results<(), ()>> {
        self.into_job().collect_results(lines)
    }

    /// The job that fills the sinks. It has no other results.
    pub fn into_job(self) -> Job<(), ()> {
        Flow(self.0.then(|_, ()| Ok(PipelineSet(Vec::new())))).into_job()
    }
}

impl<K: Key, V: Serialize + Send + 'static> Flow<K, V> {
    /// Ends the flow in the directory called `name` inside the job's output.
    pub fn write_to(self, name: impl Into<String>) -> Sinks {
        let name = name.into();
        Sinks(self.0.then(|planner, pairs| {
            let mut targets = planner.plan.stages.iter().map(|stage| &stage.target);
            let collected_sinks = planner.collected_sinks.clone();
            if targets.any(|target| matches!(target, Target::Output(Some(other)) if *other == name))
                || (collected_sinks.as_ref())
                    .is_some_and(|sinks| sinks.borrow().contains_key(&name))
            {
                let message =
                    format!("two sinks are called `{name}`: rename one, or `merge` their flows");
                return Err(Error::new(ErrorKind::Usage, message));
            }
            let Some(sinks) = collected_sinks else {
                return pairs.write_rows(planner, Some(name));
            };
            let collected = CollectedPairs::new(true);
            pairs.collect_into(planner, collected.clone());
            sinks.borrow_mut().insert(name, Box::new(collected));
            Ok(())
        }))
    }

    /// Ends the flow in a sink of your own.
    pub fn send_to(self, sink: impl Sink<K, V>) -> Sinks {
        Sinks(self.0.then(|planner, pairs| {
            add_sink_stage(planner, pairs, sink);
            Ok(())
        }))
    }
}

impl<K: Key, V: Serialize + Send + 'static, In> Job<K, V, In> {
    /// The job that gives this one's results to a sink of your own.
    pub fn send_to(self, sink: impl Sink<K, V>) -> Job<(), (), In> {
        self.extend(|planner, pairs| {
            add_sink_stage(planner, pairs, sink);
            Ok(PipelineSet(Vec::new()))
        })
    }
}

fn add_sink_stage<K: Key, V: Serialize + Send + 'static, S: Sink<K, V>>(
    planner: &mut Planner,
    pairs: TypedPipelines<K, V>,
    sink: S,
) {
    let sink = Arc::new(Mutex::new(Some(sink)));
    let shared_sink = sink.clone();
    let write = move |mut batch: PairBatch<V>| {
        let mut sink = shared_sink.lock();
        let sink = sink.as_mut().expect("`sink` is `Some` until the commit");
        for (key, value) in batch.keys.iter().zip(batch.values.drain(..)) {
            let outcome = catch_panic(|| sink.write(key::decode(key)?, value));
            map_user_error("Sink::write", outcome, || key::show::<K>(key))?;
        }
        Ok(())
    };
    let commit = move || sink.lock().take().map_or(Ok(()), S::commit);
    let queue = Arc::new(SinkQueue {
        reorder_buffer: ReorderBuffer::new(QUEUE_BYTES, Box::new(write)),
        commit: Box::new(commit),
    });
    pairs.send_to(planner, "send", queue.clone(), move |worker| {
        Box::new(SinkOperator {
            queue: queue.clone(),
            task: 0,
            monitor: MemoryMonitor::new(worker.resident_limit),
            worker: worker.clone(),
        })
    });
}

/// Delivers the batches of all workers to a [`Sink`], in task order.
struct SinkQueue<V> {
    reorder_buffer: ReorderBuffer<PairBatch<V>>,
    commit: Box<dyn Fn() -> JobResult + Send + Sync>,
}

impl<V: Send> SinkHandle for SinkQueue<V> {
    fn abort(&self) {
        self.reorder_buffer.abort();
    }

    fn commit(&self) -> Result<()> {
        self.reorder_buffer.finish()?;
        let reason = match catch_panic(&self.commit) {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => format!("failed: {error}"),
            Err(panic) => panic,
        };
        let message = format!("`Sink::commit` {reason}");
        Err(Error::new(ErrorKind::Output, message))
    }
}

/// The last operator of a pipeline that ends in a [`Sink`].
struct SinkOperator<V> {
    queue: Arc<SinkQueue<V>>,
    task: u64,
    monitor: MemoryMonitor,
    worker: Rc<WorkerContext>,
}

impl<K, V> Collector<K, V> for SinkOperator<V> {
    fn collect(&mut self, batch: &mut PairBatch<V>) -> Result<()> {
        self.worker.metrics.borrow_mut().records_out += batch.values.len() as u64;
        let slot_bytes = batch.values.capacity() * (size_of::<V>() + size_of::<usize>());
        let key_bytes = 2 * batch.keys.bytes().len();
        let mut bytes = size_of::<PairBatch<V>>() + key_bytes + slot_bytes + batch.heap_bytes;
        // The estimate may be too low. At the resident limit, wait until the batch can be written.
        if std::mem::needs_drop::<V>() && self.monitor.poll_now() {
            bytes += QUEUE_BYTES;
        }
        let batch = std::mem::take(batch);
        self.queue.reorder_buffer.push(self.task, batch, bytes)
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Begin { task, .. } => self.task = task,
            Signal::End => self.queue.reorder_buffer.end(self.task)?,
            Signal::Finish => {}
        }
        Ok(())
    }
}

impl_opaque_debug!(Sinks);
