//! The operator that collects a job's results in memory.

use std::rc::Rc;
use std::sync::Arc;

use parking_lot::Mutex;

use super::batch::PairBatch;
use super::pipeline::{Collector, Downstream, Signal};
use super::worker::WorkerContext;
use crate::error::Result;
use crate::key::{self, Key};
use crate::util::os_hints::allocate_with_huge_pages;

/// The pairs of each finished task.
pub(crate) struct CollectedPairs<K, V> {
    tasks: Mutex<Vec<TaskPairs<K, V>>>,
    accepts_routes: bool,
}

/// A task's index, its pairs and their routes.
type TaskPairs<K, V> = (u64, Vec<(K, V)>, Routes);

/// The index and the route of each pair that has one, ascending.
pub(crate) type Routes = Vec<(usize, String)>;

impl<K: Key, V: 'static> CollectedPairs<K, V> {
    pub(crate) fn new(accepts_routes: bool) -> Arc<Self> {
        let tasks = Mutex::default();
        Arc::new(Self {
            tasks,
            accepts_routes,
        })
    }

    pub(crate) fn create_operator(
        self: &Arc<Self>,
        worker: &Rc<WorkerContext>,
    ) -> Downstream<K, V> {
        Box::new(CollectOperator {
            finished_tasks: self.clone(),
            task: 0,
            pairs: Vec::new(),
            routes: Vec::new(),
            worker: worker.clone(),
        })
    }

    /// Removes the pairs of all tasks, and returns them in task order.
    pub(crate) fn take(&self) -> (Vec<(K, V)>, Routes) {
        let mut tasks = std::mem::take(&mut *self.tasks.lock());
        tasks.sort_unstable_by_key(|(task, ..)| *task);
        let mut all_pairs =
            allocate_with_huge_pages(tasks.iter().map(|(_, pairs, _)| pairs.len()).sum());
        let mut all_routes = Vec::new();
        for (_, pairs, routes) in tasks {
            let offset = all_pairs.len();
            all_routes.extend((routes.into_iter()).map(|(index, route)| (offset + index, route)));
            all_pairs.extend(pairs);
        }
        (all_pairs, all_routes)
    }
}

struct CollectOperator<K, V> {
    finished_tasks: Arc<CollectedPairs<K, V>>,
    task: u64,
    pairs: Vec<(K, V)>,
    routes: Routes,
    worker: Rc<WorkerContext>,
}

impl<K: Key, V> Collector<K, V> for CollectOperator<K, V> {
    fn collect(&mut self, batch: &mut PairBatch<V>) -> Result<()> {
        self.worker.metrics.borrow_mut().records_out += batch.values.len() as u64;
        for (index, route) in batch.routed_indices.iter().zip(batch.routes.iter()) {
            let route = String::from_utf8_lossy(route).into_owned();
            self.routes.push((self.pairs.len() + index, route));
        }
        self.pairs.reserve(batch.values.len());
        for (key, value) in batch.keys.iter().zip(batch.values.drain(..)) {
            self.pairs.push((key::decode(key)?, value));
        }
        Ok(())
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Begin { task, .. } => self.task = task,
            Signal::End if !self.pairs.is_empty() => {
                let pairs = std::mem::take(&mut self.pairs);
                let routes = std::mem::take(&mut self.routes);
                self.finished_tasks
                    .tasks
                    .lock()
                    .push((self.task, pairs, routes));
            }
            Signal::End | Signal::Finish => {}
        }
        Ok(())
    }

    fn accepts_routes(&self) -> bool {
        self.finished_tasks.accepts_routes
    }
}
