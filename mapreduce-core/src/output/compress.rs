//! Compresses blocks on any worker, each as a complete gzip member or zstd frame.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;

use super::files::{FileId, Files};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::compression::Compression;
use crate::util::reorder_buffer::ReorderBuffer;

type Block = (FileId, Vec<u8>);

/// Queues blocks for the workers to compress, and appends the results to their files in order.
pub(super) struct Compressor {
    compression: Compression,
    pending: Mutex<PendingBlocks>,
    compressed: ReorderBuffer<Block>,
}

#[derive(Default)]
struct PendingBlocks {
    blocks: VecDeque<Block>,
    /// The sequence number of the first of `blocks`.
    next_number: u64,
}

impl Compressor {
    pub(super) fn new(compression: Compression, files: Arc<Mutex<Files>>, memory: usize) -> Self {
        let append = move |(id, bytes): Block| files.lock().append(&id, &bytes);
        Self {
            compression,
            pending: Mutex::default(),
            compressed: ReorderBuffer::new(memory, Box::new(append)),
        }
    }

    pub(super) fn enqueue(&self, id: FileId, bytes: Vec<u8>) {
        self.pending.lock().blocks.push_back((id, bytes));
    }

    /// Compresses blocks until the queue is empty. Workers call it before they encode more rows,
    /// which bounds the queue.
    pub(super) fn compress_pending(&self) -> Result<()> {
        while let Some((number, (id, bytes))) = self.dequeue() {
            let compressed = compress(self.compression, &bytes).map_err(|cause| {
                Error::with_source(ErrorKind::Output, "cannot compress the output", cause)
            })?;
            drop(bytes);
            let memory_bytes = compressed.capacity();
            self.compressed
                .push(number, (id, compressed), memory_bytes)?;
            self.compressed.end(number)?;
        }
        Ok(())
    }

    pub(super) fn abort(&self) {
        self.compressed.abort();
    }

    fn dequeue(&self) -> Option<(u64, Block)> {
        let mut pending = self.pending.lock();
        let block = pending.blocks.pop_front()?;
        pending.next_number += 1;
        Some((pending.next_number - 1, block))
    }
}

fn compress(compression: Compression, block: &[u8]) -> io::Result<Vec<u8>> {
    match compression {
        Compression::Gzip => {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
            encoder.write_all(block)?;
            encoder.finish()
        }
        Compression::Zstd => {
            let mut encoder = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            let mut bytes = encoder.compress(block)?;
            bytes.shrink_to_fit();
            Ok(bytes)
        }
    }
}
