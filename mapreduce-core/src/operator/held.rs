//! One key's values, buffered so that they can be iterated repeatedly.

use std::cell::Cell;
use std::fmt;
use std::mem::needs_drop;
use std::ops::Deref;

use super::heap_size::estimate_heap_bytes;
use super::timer::IntervalTimer;
use super::worker::WorkerContext;
use crate::error::{Error, Result};
use crate::util::buffer::ByteBuf;
use crate::util::temp::TempFile;
use crate::value::codec::Codec;
use crate::value::{self, Value};

/// The most memory for decoded values. Like the worker's batches, it is outside the budget.
const MAX_DECODED_BYTES: usize = 1 << 20;
/// Added to the size estimate per [timer](super::timer) interval, for memory that it misses.
const BYTES_PER_INTERVAL: usize = MAX_DECODED_BYTES / 3 + 1;
/// The size at which a chunk of encoded values is written to disk.
const CHUNK_BYTES: usize = 64 << 10;
/// The size of the length prefix of each encoded value.
const PREFIX_BYTES: usize = size_of::<usize>();

/// The values that the second flow of a [co-group](crate::Flow::co_group) has for one key.
///
/// They can be read any number of times. However many there are, they take little memory: all but
/// the first few thousand are spilled to disk.
pub struct Held<V> {
    /// The first values.
    decoded: Vec<V>,
    /// The estimated size of `decoded`.
    decoded_bytes: usize,
    timer: IntervalTimer,
    len: usize,
    codec: Codec,
    /// The values after `decoded` are encoded: in `chunks` of `file`, and then in `open_chunk`.
    file: Option<TempFile>,
    chunks: Vec<Chunk>,
    open_chunk: ByteBuf,
    /// The error that ended an iteration early, which the iterator could not return.
    failure: Cell<Option<Error>>,
}

struct Chunk {
    offset: u64,
    len: usize,
    checksum: u32,
}

impl<V: Value> Held<V> {
    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The values in their order, each behind a pointer.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = impl Deref<Target = V>> {
        let spilled = SpilledValues {
            held: self,
            remaining_count: self.len - self.decoded.len(),
            next_chunk: 0,
            bytes: Vec::new(),
            offset: 0,
        };
        let decoded = self.decoded.iter().map(ValueRef::Borrowed);
        decoded.chain(spilled.map(ValueRef::Owned))
    }

    pub(crate) fn new(codec: Codec) -> Self {
        Self {
            decoded: Vec::new(),
            decoded_bytes: 0,
            timer: IntervalTimer::new(),
            len: 0,
            codec,
            file: None,
            chunks: Vec::new(),
            open_chunk: ByteBuf::default(),
            failure: Cell::new(None),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, value: V, worker: &WorkerContext) -> Result<()> {
        self.len += 1;
        if self.decoded_bytes >= MAX_DECODED_BYTES {
            return self.spill_value(&value, worker);
        }
        self.decoded_bytes += size_of::<V>() + estimate_heap_bytes(&value);
        if needs_drop::<V>() && self.timer.poll() {
            self.decoded_bytes += BYTES_PER_INTERVAL;
        }
        self.decoded.push(value);
        Ok(())
    }

    #[inline(never)]
    fn spill_value(&mut self, value: &V, worker: &WorkerContext) -> Result<()> {
        let start = self.open_chunk.len();
        self.open_chunk.extend(&[0; PREFIX_BYTES]);
        self.codec.encode(value, &mut self.open_chunk)?;
        let bytes = self.open_chunk.as_mut_slice();
        let (prefix, encoded) = bytes[start..].split_at_mut(PREFIX_BYTES);
        prefix.copy_from_slice(&encoded.len().to_le_bytes());
        if bytes.len() >= CHUNK_BYTES {
            let file = match &mut self.file {
                Some(file) => file,
                None => self.file.insert(worker.temp.create_file()?),
            };
            let chunk = Chunk {
                offset: file.reserve(bytes.len() as u64),
                len: bytes.len(),
                checksum: crc32fast::hash(bytes),
            };
            file.write_at(bytes, chunk.offset)?;
            self.chunks.push(chunk);
            self.open_chunk.clear();
        }
        Ok(())
    }

    /// Removes the values. Returns the error of any iteration that failed.
    #[inline]
    pub(crate) fn clear(&mut self) -> Result<()> {
        self.decoded.clear();
        self.chunks.clear();
        self.open_chunk.clear();
        self.decoded_bytes = 0;
        self.len = 0;
        self.file = None;
        self.failure.take().map_or(Ok(()), Err)
    }
}

enum ValueRef<'a, V> {
    Borrowed(&'a V),
    Owned(V),
}

impl<V> Deref for ValueRef<'_, V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        match self {
            Self::Borrowed(value) => value,
            Self::Owned(value) => value,
        }
    }
}

/// An iterator over the encoded values of a [`Held`].
struct SpilledValues<'a, V> {
    held: &'a Held<V>,
    remaining_count: usize,
    next_chunk: usize,
    /// The current chunk, and the offset of the next value in it.
    bytes: Vec<u8>,
    offset: usize,
}

impl<V: Value> SpilledValues<'_, V> {
    #[inline(never)]
    fn read_value(&mut self) -> Result<V> {
        let held = self.held;
        if self.offset == self.bytes.len() {
            if let Some((file, chunk)) = held.file.as_ref().zip(held.chunks.get(self.next_chunk)) {
                self.bytes.resize(chunk.len, 0);
                file.read_at(&mut self.bytes, chunk.offset)?;
                if crc32fast::hash(&self.bytes) != chunk.checksum {
                    return Err(file.checksum_error());
                }
            } else {
                held.open_chunk.as_slice().clone_into(&mut self.bytes);
            }
            self.next_chunk += 1;
            self.offset = 0;
        }
        let unread = self.bytes[self.offset..].split_first_chunk();
        let (prefix, rest) = unread.expect("a chunk contains only complete values");
        let len = usize::from_le_bytes(*prefix);
        self.offset += PREFIX_BYTES + len;
        value::codec::decode(&rest[..len])
    }
}

impl<V: Value> Iterator for SpilledValues<'_, V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        self.remaining_count = self.remaining_count.checked_sub(1)?;
        let value = self.read_value().map_err(|error| {
            self.held.failure.set(Some(error));
            self.remaining_count = 0;
        });
        value.ok()
    }
}

impl<V> fmt::Debug for Held<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Held")
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
