//! Map-side combining, in a hash table per worker.
//!
//! The table only reduces the input of the shuffle; it does not hold the final result. A pair for
//! which it has no capacity is passed downstream, and the reduce side combines whatever is left.
//! [`policy`] decides how large the table grows, and when it is bypassed.

mod index;
mod policy;
pub(crate) mod probe;
mod table;

use std::marker::PhantomData;
use std::mem::needs_drop;
use std::rc::Rc;

use self::policy::{Action, CombinePolicy};
use self::table::CombineTable;
use super::batch::PairBatch;
use super::combiner::Combiner;
use super::emit::Emit;
use super::heap_size::estimate_heap_bytes;
use super::pipeline::{Collector, Downstream, Signal};
use super::resident_limit::MemoryMonitor;
use super::values::Values;
use super::worker::WorkerContext;
use crate::combine::sum::Carries;
use crate::error::{Error, ErrorKind, JobResult, Result};
use crate::key::{self, Key};
use crate::util::os_hints::release_free_memory;
use crate::util::panic::catch_panic;
use crate::value::Value;

pub(crate) struct CombineOperator<K, V, C, Form> {
    combiner: C,
    form: PhantomData<Form>,
    table: CombineTable<V>,
    policy: CombinePolicy,
    /// The last estimate of the heap memory that the table's values own, plus that of every value
    /// received since.
    heap_bytes: usize,
    /// The share of [`WorkerContext::table_bytes`] for that memory.
    heap_limit: usize,
    monitor: MemoryMonitor,
    out: Emit<K, V>,
}

impl<K: Key, V: Value, C: Combiner<V, Form>, Form> CombineOperator<K, V, C, Form> {
    pub(crate) fn new(
        worker: &Rc<WorkerContext>,
        combiner: C,
        downstream: Downstream<K, V>,
    ) -> Self {
        let heap_limit = usize::from(needs_drop::<V>()) * (worker.table_bytes / 3 * 2);
        Self {
            combiner,
            form: PhantomData,
            table: CombineTable::new(worker.table_bytes - heap_limit),
            policy: CombinePolicy::default(),
            heap_bytes: 0,
            heap_limit,
            monitor: MemoryMonitor::new(worker.resident_limit),
            out: Emit::new(worker, downstream),
        }
    }

    /// Returns how many pairs were combined into an existing entry.
    fn fold_batch(&mut self, batch: &mut PairBatch<V>) -> Result<usize> {
        // Flushing the table will fill whatever is still unused of the shuffle's buffer.
        let buffer_bytes = self.out.worker.table_bytes;
        self.monitor.reserved_bytes = buffer_bytes.saturating_sub(self.out.flushed_bytes);
        let mut index = 0;
        let overflow = &mut self.out.batch;
        let result = catch_panic(|| {
            (self.table).fold_batch(
                batch,
                &self.combiner,
                overflow,
                &mut self.monitor,
                &mut index,
            )
        });
        let reason = match result {
            Ok(Ok(hit_count)) => return Ok(hit_count),
            Ok(Err(error)) => error.to_string(),
            Err(panic) => format!("the combiner {panic}"),
        };
        let key = key::show::<K>(batch.keys.get(index));
        let message = format!("combining key {key}: {reason}");
        Err(Error::new(ErrorKind::Function, message))
    }

    fn flush_table(&mut self, reason: &str) -> Result<()> {
        tracing::debug!(keys = self.table.len(), reason, "combining table flushed");
        self.heap_bytes = 0;
        self.table.drain(|key, value| {
            self.out.emit_encoded(key, value);
            self.out.check_failure()
        })
    }
}

impl<K: Key, V: Value, C: Combiner<V, Form>, Form> Collector<K, V>
    for CombineOperator<K, V, C, Form>
{
    fn collect(&mut self, batch: &mut PairBatch<V>) -> Result<()> {
        let pair_count = batch.values.len();
        self.policy.values_own_heap = batch.heap_bytes > 0;
        // `fold_batch` and the bypass need `out.batch` to be empty.
        self.out.flush();
        if self.policy.should_bypass(pair_count) {
            std::mem::swap(batch, &mut self.out.batch);
            self.out.flush();
            return self.out.check_failure();
        }
        while !self.table.has_capacity_for(pair_count)
            && self.policy.allows_growth(self.table.len())
            && self.table.try_grow()
        {}
        let hit_count = self.fold_batch(batch)?;
        self.out.worker.metrics.borrow_mut().combined += hit_count as u64;
        let overflowed = !self.out.batch.values.is_empty();
        self.out.flush();
        if self.monitor.is_exceeded {
            self.flush_table("resident memory limit")?;
            self.monitor.release_memory();
            return Ok(());
        }
        let input_ratio = self.out.worker.expected_input_ratio.get().unwrap_or(1.0);
        match (self.policy).record_batch(pair_count, hit_count, overflowed, input_ratio) {
            // Rejected partial sums also overflow, from a table that may be nearly empty.
            Action::Grow if !self.table.has_capacity_for(self.table.len()) => {
                self.table.try_grow();
            }
            Action::Grow | Action::Keep => {}
            Action::Flush => self.flush_table("low hit rate")?,
        }
        self.heap_bytes += batch.heap_bytes;
        if self.heap_bytes > self.heap_limit {
            // At least half of `heap_limit` arrives between two estimates, which amortises them.
            self.heap_bytes = self.table.values().map(estimate_heap_bytes).sum();
            if self.heap_bytes > self.heap_limit / 2 {
                self.flush_table("estimated heap limit")?;
            }
        }
        self.out.check_failure()
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        if let Signal::Finish = signal {
            self.flush_table("end of input")?;
            // The next stage's budget does not allow for freed values that stay resident.
            if needs_drop::<V>() {
                release_free_memory();
            }
        }
        self.out.handle_signal(signal)
    }
}

impl<V: Value> Values<'_, V> {
    /// The reduce side of combining: replaces the values by their combination.
    #[inline]
    pub(crate) fn combine<Form>(&mut self, combiner: &impl Combiner<V, Form>) -> JobResult {
        if let Some(mut total) = self.next() {
            let mut carries = Carries::default();
            self.try_for_each(|value| combiner.combine_wrapping(&mut total, value, &mut carries))?;
            carries.check_total_fits()?;
            self.cursor.push_front(total);
        }
        Ok(())
    }
}
