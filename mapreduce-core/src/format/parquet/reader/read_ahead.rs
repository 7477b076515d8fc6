//! Adapts [`ReadAt`] to the parquet crate, with a read-ahead buffer for each column chunk.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use ::parquet::errors::{ParquetError, Result};
use ::parquet::file::reader::{ChunkReader, Length};
use bytes::Bytes;
use parking_lot::Mutex;

use crate::storage::source::{ReadAt, SequentialReader};

/// The parquet crate reads a page header byte by byte, and few are longer than this.
const PAGE_HEADER_BYTES: usize = 256;

/// Reads `read_ahead_bytes` more than requested, so that small pages do not cost a request each.
#[derive(Clone)]
pub(super) struct ReadAheadReader {
    pub(super) source: Arc<dyn ReadAt>,
    /// Nothing at or after this file offset is read.
    pub(super) end_offset: u64,
    pub(super) read_ahead_bytes: usize,
    /// The file offset and the bytes of the last read from `source`.
    pub(super) buffer: Arc<Mutex<(u64, Bytes)>>,
    /// The I/O error that stopped a read. The Arrow reader passes on only its text.
    pub(super) io_error: Arc<Mutex<Option<io::Error>>>,
}

impl Length for ReadAheadReader {
    fn len(&self) -> u64 {
        self.end_offset
    }
}

impl ChunkReader for ReadAheadReader {
    type T = BufReader<Cursor>;

    fn get_read(&self, offset: u64) -> Result<Self::T> {
        let cursor = Cursor {
            reader: self.clone(),
            offset,
        };
        Ok(BufReader::with_capacity(PAGE_HEADER_BYTES, cursor))
    }

    fn get_bytes(&self, offset: u64, len: usize) -> Result<Bytes> {
        let remaining_bytes = self.end_offset.saturating_sub(offset);
        if len as u64 > remaining_bytes {
            return Err(ParquetError::EOF("the Parquet data is truncated".into()));
        }
        let (buffer_offset, buffer) = &mut *self.buffer.lock();
        let buffered = match offset.checked_sub(*buffer_offset) {
            Some(start) if start <= buffer.len() as u64 => buffer.slice(start as usize..),
            _ => Bytes::new(),
        };
        if buffered.len() >= len {
            return Ok(buffered.slice(..len));
        }
        let mut bytes = vec![0; remaining_bytes.min((len + self.read_ahead_bytes) as u64) as usize];
        bytes[..buffered.len()].copy_from_slice(&buffered);
        let mut source = SequentialReader {
            ranges: Arc::clone(&self.source),
            offset: offset + buffered.len() as u64,
        };
        if let Err(error) = source.read_exact(&mut bytes[buffered.len()..]) {
            let message = self.io_error.lock().insert(error).to_string();
            return Err(ParquetError::General(message));
        }
        *buffer_offset = offset;
        *buffer = bytes.into();
        Ok(buffer.slice(..len))
    }
}

pub(super) struct Cursor {
    reader: ReadAheadReader,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let remaining_bytes = self.reader.end_offset.saturating_sub(self.offset);
        let len = remaining_bytes.min(buffer.len() as u64) as usize;
        buffer[..len].copy_from_slice(&self.reader.get_bytes(self.offset, len)?);
        self.offset += len as u64;
        Ok(len)
    }
}
