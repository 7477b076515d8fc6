//! The part files of one sink, shared by the workers that write them.

use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;

use super::block_writer::{BlockWriter, RouteInfo};
use super::chunk::Chunk;
use super::compress::Compressor;
use super::files::{FileId, Files};
use super::options::WriteOptions;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::format::file_format::{FileConverter, FileFormat, SpooledFile};
use crate::format::kind::OutputFormat;
use crate::format::ser::columns::ColumnNames;
use crate::util::reorder_buffer::ReorderBuffer;

/// A longer queue does not reduce the workers' waiting, and its buffers overflow the CPU cache.
const MAX_QUEUED_BYTES: usize = 64 << 20;

pub(crate) struct PartitionWriter {
    pub(super) format: OutputFormat,
    pub(super) file_format: &'static dyn FileFormat,
    pub(super) column_names: ColumnNames,
    chunks: ReorderBuffer<Chunk>,
    free_chunks: Arc<Mutex<Vec<Chunk>>>,
    block_writer: Arc<Mutex<BlockWriter>>,
    compressor: Option<Arc<Compressor>>,
    /// The destination of encoded rows: spool files if there is a `conversion`.
    files: Arc<Mutex<Files>>,
    conversion: Option<Conversion>,
    cancel: Cancel,
}

/// The second pass of a two-pass format, and the output files that it writes.
type Conversion = (Box<dyn FileConverter>, Arc<Mutex<Files>>);

impl PartitionWriter {
    /// All writers together queue at most about `memory` bytes.
    pub(super) fn new(
        mut files: Files,
        options: &WriteOptions,
        column_names: &ColumnNames,
        part_count: usize,
        memory: usize,
        cancel: &Cancel,
    ) -> Result<Self> {
        let file_format = options.format.load()?;
        let mut conversion = None;
        if let Some(converter) = file_format.create_converter(options.compression, memory) {
            let spools = files.spools(options)?;
            let output_files = std::mem::replace(&mut files, spools);
            conversion = Some((converter, Arc::new(Mutex::new(output_files))));
        }
        let files = Arc::new(Mutex::new(files));
        let mut queued_bytes = memory.min(MAX_QUEUED_BYTES);
        let compressor = options.file_compression().map(|compression| {
            // The same rows may also be queued as blocks, before and after compression.
            queued_bytes /= 3;
            Arc::new(Compressor::new(compression, files.clone(), queued_bytes))
        });
        let block_writer =
            BlockWriter::new(files.clone(), compressor.clone(), options, part_count)?;
        let block_writer = Arc::new(Mutex::new(block_writer));
        let free_chunks = Arc::new(Mutex::new(Vec::new()));
        let consume_chunk = {
            let block_writer = block_writer.clone();
            let free_chunks = free_chunks.clone();
            move |chunk: Chunk| {
                block_writer.lock().write_chunk(&chunk)?;
                free_chunks.lock().extend(chunk.recycle());
                Ok(())
            }
        };
        Ok(Self {
            format: options.format,
            file_format,
            column_names: column_names.clone(),
            chunks: ReorderBuffer::new(queued_bytes, Box::new(consume_chunk)),
            free_chunks,
            block_writer,
            compressor,
            files,
            conversion,
            cancel: cancel.clone(),
        })
    }

    /// Wakes every blocked writer with a cancellation error.
    pub(crate) fn abort(&self) {
        self.chunks.abort();
        if let Some(compressor) = &self.compressor {
            compressor.abort();
        }
    }

    /// Creates the directory of `route` unless it exists, and returns the directory's name.
    pub(crate) fn reserve_route(&self, route: &str) -> Result<Arc<str>> {
        self.block_writer.lock().reserve_route(route)
    }

    /// The routes that have rows so far, in the order in which their directories were created.
    pub(crate) fn list_started_routes(&self) -> Vec<RouteInfo> {
        self.block_writer.lock().list_started_routes()
    }

    /// Completes the files after the last task, and returns their total size in bytes.
    pub(crate) fn finish(&self) -> Result<u64> {
        self.chunks.finish()?;
        let default_columns = self.column_names.to_columns();
        let written_files = self.block_writer.lock().finish(default_columns.as_ref())?;
        self.compress_pending()?;
        self.free_chunks.lock().clear();
        let byte_count = self.files.lock().finish()?;
        let Some((converter, output_files)) = &self.conversion else {
            return Ok(byte_count);
        };
        if let Some(columns) = default_columns {
            converter.observe(&columns, &[]);
        }
        let mut spooled_files = written_files.into_iter().map(|(id, columns)| {
            Ok(SpooledFile {
                columns,
                rows: self.files.lock().take(&id)?,
                output: Box::new(FileAppender(output_files.clone(), id)),
            })
        });
        converter.convert(&mut spooled_files, &self.cancel)?;
        output_files.lock().finish()
    }

    /// Queues the rows of `chunk` for `task`, and replaces `chunk` with an empty one.
    pub(super) fn push_chunk(&self, task: u64, chunk: &mut Chunk) -> Result<()> {
        self.cancel.check()?;
        if let (Some((converter, _)), Some(columns)) = (&self.conversion, &chunk.columns) {
            converter.observe(columns, chunk.rows.as_slice());
        }
        let memory_bytes = chunk.memory_bytes();
        self.chunks
            .push(task, std::mem::take(chunk), memory_bytes)?;
        *chunk = self.free_chunks.lock().pop().unwrap_or_default();
        self.compress_pending()
    }

    pub(super) fn end_task(&self, task: u64) -> Result<()> {
        self.chunks.end(task)?;
        self.compress_pending()
    }

    fn compress_pending(&self) -> Result<()> {
        (self.compressor.as_deref()).map_or(Ok(()), Compressor::compress_pending)
    }
}

/// Adapts one of a sink's files to [`Write`].
struct FileAppender(Arc<Mutex<Files>>, FileId);

impl Write for FileAppender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.0.lock().append(&self.1, bytes)).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
