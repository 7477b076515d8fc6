//! The `out` parameter of mappers and reducers.

use std::cell::OnceCell;
use std::fmt::{self, Display};
use std::io::Write;
use std::mem::needs_drop;
use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;

use super::batch::PairBatch;
use super::heap_size::estimate_heap_bytes;
use super::pipeline::{Downstream, Signal, ValueEncoder};
use super::timer::IntervalTimer;
use super::worker::WorkerContext;
use crate::error::{Error, ErrorKind, Result};
use crate::format::input_batch::InputBatch;
use crate::input::record::Record;
use crate::key::{AsKey, Key, Place};
use crate::util::buffer::ByteBuf;
use crate::util::panic::catch_panic;

/// Takes the pairs that a mapper or reducer emits. It is also the task's context: it has the
/// counters, and the record being mapped.
pub struct Emit<K, V> {
    pub(super) batch: PairBatch<V>,
    /// While true, a full `batch` is not flushed, so that a record's pairs can be rolled back.
    has_savepoint: bool,
    estimate_heap_bytes: fn(&V) -> usize,
    /// Encoding and freeing a value at once costs the allocator far less than keeping it in `batch`.
    encoder: Option<ValueEncoder<V>>,
    /// Limits the heap memory in `batch` that `estimate_heap_bytes` does not see.
    timer: IntervalTimer,
    downstream: Downstream<K, V>,
    /// The encoded size of all flushed pairs, if `downstream` encodes them.
    pub(super) flushed_bytes: usize,
    /// The first error that could not be returned to the caller. Later pairs are dropped.
    failure: OnceCell<Error>,
    counters: foldhash::HashMap<Box<str>, u64>,
    pub(crate) worker: Rc<WorkerContext>,
    /// The record being mapped is at `record_index` in `records`. `None` outside a mapper.
    pub(super) records: Option<Rc<InputBatch>>,
    pub(super) record_index: usize,
}

impl<K: Key, V> Emit<K, V> {
    /// Emits a pair.
    ///
    /// The key may be borrowed, and is never allocated: for a `String` give a `&str` or
    /// `format_args!(..)`, and for a tuple a tuple of such forms.
    #[inline(always)]
    pub fn emit(&mut self, key: impl AsKey<K>, value: V) {
        let guard = RollbackGuard(&mut self.batch);
        key.encode_as(guard.0.keys.bytes_mut(), Place::Last);
        std::mem::forget(guard);
        self.push_value(value);
    }

    /// Emits a pair to the subdirectory `output` of the job's output.
    ///
    /// Only a job's last function can do this: its reducer, or the mapper of a map-only job.
    pub fn emit_to(&mut self, output: impl Display, key: impl AsKey<K>, value: V) {
        let guard = RollbackGuard(&mut self.batch);
        // Writing to memory fails only if `Display` does, and then this panics, as `format!` would.
        let _ = write!(guard.0.routes.bytes_mut(), "{output}");
        std::mem::forget(guard);
        self.batch.routes.close();
        self.batch.routed_indices.push(self.batch.keys.len());
        self.emit(key, value);
    }
}

/// Discards a partly written pair when a user's `Display` or `Serialize` panics, because the caller
/// may catch the panic and emit again. It is forgotten on success.
struct RollbackGuard<'a, V>(&'a mut PairBatch<V>);

impl<V> Drop for RollbackGuard<'_, V> {
    #[cold]
    fn drop(&mut self) {
        let complete_count = self.0.encoded_values.len() + self.0.values.len();
        self.0.truncate(complete_count);
    }
}

impl<K, V> Emit<K, V> {
    /// Adds `amount` to the counter called `name`. The job's report has the totals, which
    /// include what was counted for a skipped bad record.
    #[inline]
    pub fn count(&mut self, name: &str, amount: u64) {
        if let Some(total) = self.counters.get_mut(name) {
            *total = total.saturating_add(amount);
        } else {
            self.counters.insert(name.into(), amount);
        }
    }

    /// The raw text of the record being mapped, without the line ending. It is empty in a reducer.
    ///
    /// It does not borrow `self`, so `out.emit(out.record(), ())` works. Parquet rows and the pairs
    /// of an earlier job have no raw text, so calling it for one of those fails the job.
    #[inline]
    pub fn record(&self) -> RawRecord {
        let index = self.record_index;
        let records = self.records.clone().filter(|records| {
            let record = records.record(index);
            let has_text = !record.bytes().is_empty() || record.line().is_ok();
            if !has_text {
                self.failure.get_or_init(|| no_text_error(records.path()));
            }
            has_text
        });
        RawRecord { records, index }
    }

    /// Where the record being mapped comes from. The path is empty in a reducer.
    #[inline]
    pub fn origin(&self) -> Origin {
        let records = self.records.as_ref();
        Origin {
            path: records.map_or_else(Arc::default, |records| records.path().clone()),
            offset: records.map_or(0, |records| records.records.offset(self.record_index)),
        }
    }

    /// The record being mapped, whose batch is then never freed or reused.
    pub(crate) fn leak_record(&self) -> Record<'static> {
        let records = self
            .records
            .clone()
            .expect("`records` is `Some` in a mapper");
        let records: &'static Rc<_> = Box::leak(Box::new(records));
        records.record(self.record_index)
    }

    pub(crate) fn new(worker: &Rc<WorkerContext>, downstream: Downstream<K, V>) -> Self
    where
        V: Serialize,
    {
        Self {
            batch: PairBatch::default(),
            has_savepoint: false,
            estimate_heap_bytes,
            encoder: downstream.encoder(),
            timer: IntervalTimer::new(),
            downstream,
            flushed_bytes: 0,
            failure: OnceCell::new(),
            counters: foldhash::HashMap::default(),
            worker: worker.clone(),
            records: None,
            record_index: 0,
        }
    }

    /// Emits a pair whose key is already encoded.
    #[inline(always)]
    pub(crate) fn emit_encoded(&mut self, key: &[u8], value: V) {
        self.batch.keys.bytes_mut().extend(key);
        self.push_value(value);
    }

    /// Completes the pair whose key has just been written.
    #[inline(always)]
    fn push_value(&mut self, value: V) {
        self.batch.keys.close();
        if needs_drop::<V>() {
            let guard = RollbackGuard(&mut self.batch);
            let batch = &mut *guard.0;
            if let Some(encode) = &self.encoder
                && batch.values.is_empty()
                && encode(&value, &mut batch.encoded_values)
            {
                drop(value);
            } else {
                batch.heap_bytes += (self.estimate_heap_bytes)(&value);
                batch.has_expired |= self.timer.poll();
                batch.values.push(value);
            }
            std::mem::forget(guard);
        } else {
            self.batch.values.push(value);
        }
        if self.batch.is_full() && !self.has_savepoint {
            self.flush();
        }
    }

    /// Passes `batch` downstream, and clears it.
    #[inline(never)]
    pub(super) fn flush(&mut self) {
        if self.batch.keys.len() > 0
            && self.failure.get().is_none()
            && let Err(error) = self.send_batch()
        {
            self.failure = error.into();
        }
        let bytes = self.batch.keys.bytes().len() + self.batch.encoded_values.bytes().len();
        self.flushed_bytes = self.flushed_bytes.saturating_add(bytes);
        self.batch.clear();
    }

    fn send_batch(&mut self) -> Result<()> {
        if !self.batch.routed_indices.is_empty() && !self.downstream.accepts_routes() {
            let message = "`emit_to` works only after the last shuffle, in a job that writes to a \
                           directory: call it in the reducer, or make the job `map_only`";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        if let Some(throttle) = &self.worker.throttle {
            throttle.reserve_batch(self.batch.get_byte_size());
        }
        // The caller of `emit` must not be able to catch this panic: the batch is partly consumed.
        catch_panic(|| self.downstream.collect(&mut self.batch)).unwrap_or_else(|panic| {
            let message = format!("writing an emitted pair {panic}");
            Err(Error::new(ErrorKind::Function, message))
        })
    }

    /// Flushes `batch` if it is full, and buffers all later pairs. Returns the length of `batch`,
    /// for [`Self::roll_back`].
    #[inline]
    pub(super) fn create_savepoint(&mut self) -> usize {
        if self.batch.is_full() {
            self.flush();
        }
        self.has_savepoint = true;
        self.batch.keys.len()
    }

    /// Discards the pairs since the latest savepoint, at which `batch` had `batch_len`.
    #[cold]
    pub(super) fn roll_back(&mut self, batch_len: usize) {
        self.batch.truncate(batch_len);
    }

    /// Returns the deferred `failure` if there is one, or an error if the job is cancelled.
    #[inline(always)]
    pub(crate) fn check_failure(&self) -> Result<()> {
        match self.failure.get() {
            Some(failure) => Err(failure.clone()),
            None => self.worker.cancel.check(),
        }
    }

    pub(super) fn handle_signal(&mut self, signal: Signal) -> Result<()> {
        self.flush();
        self.check_failure()?;
        if let Signal::Finish = signal {
            for (name, total) in self.counters.drain() {
                self.worker
                    .metrics
                    .borrow_mut()
                    .add_to_counter(name.into(), total);
            }
        }
        self.downstream.handle_signal(signal)
    }
}

#[cold]
fn no_text_error(path: &str) -> Error {
    let message = format!(
        "{path}: `out.record()` needs a text input, but Parquet rows and the pairs of an earlier \
         job have no raw text; use the mapper's parameters instead"
    );
    Error::new(ErrorKind::Usage, message)
}

impl<K, V> fmt::Debug for Emit<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Emit").finish_non_exhaustive()
    }
}

/// Where a record comes from. It prints as `path:offset`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Origin {
    /// The file, as grep would print it: the input as given, then the path inside it.
    pub path: Arc<str>,
    /// The offset of the record's first byte in the file's text, after any decompression.
    pub offset: u64,
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.offset)
    }
}

/// A record's raw text, from [`Emit::record`]. It can be emitted as a `String` or `Vec<u8>` key.
#[derive(Clone)]
pub struct RawRecord {
    records: Option<Rc<InputBatch>>,
    index: usize,
}

impl RawRecord {
    /// The record's bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        self.records
            .as_ref()
            .map_or(&[], |records| records.record(self.index).bytes())
    }

    /// The record's text.
    ///
    /// # Panics
    /// If it is not UTF-8, which is possible only in a mapper that takes bytes.
    #[inline]
    pub fn as_str(&self) -> &str {
        let records = self.records.as_ref();
        let line = records.map_or(Ok(""), |records| records.record(self.index).line());
        line.unwrap_or_else(|error| panic!("{error}"))
    }
}

impl std::ops::Deref for RawRecord {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl Display for RawRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(self.as_bytes()).fmt(f)
    }
}

impl fmt::Debug for RawRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&String::from_utf8_lossy(self.as_bytes()), f)
    }
}

impl AsKey<String> for RawRecord {
    #[inline]
    fn encode_as(&self, out: &mut ByteBuf, position: Place) {
        AsKey::<String>::encode_as(&self.as_str(), out, position);
    }
}

impl AsKey<Vec<u8>> for RawRecord {
    #[inline]
    fn encode_as(&self, out: &mut ByteBuf, position: Place) {
        AsKey::<Vec<u8>>::encode_as(&self.as_bytes(), out, position);
    }
}
