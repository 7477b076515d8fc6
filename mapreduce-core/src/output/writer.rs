//! Encodes one worker's rows, and passes them to the output in chunks.

use std::sync::Arc;

use serde::Serialize;

use super::chunk::{CHUNK_BYTES, Chunk};
use super::partition_writer::PartitionWriter;
use crate::error::Result;
use crate::format::kind::OutputFormat;
use crate::format::ser::columns::ColumnCache;
use crate::key::Key;
use crate::util::buffer::ByteStringArray;

/// One worker's writer. The rows of all workers reach the files in task order.
pub(crate) struct RowWriter {
    parts: Arc<PartitionWriter>,
    /// Copied from `parts`, as is `has_fixed_columns`, to avoid an indirection per row.
    format: OutputFormat,
    has_fixed_columns: bool,
    task: u64,
    part: usize,
    chunk: Chunk,
    column_cache: ColumnCache,
}

impl PartitionWriter {
    /// Creates a writer for one worker.
    pub(crate) fn writer(self: &Arc<Self>) -> RowWriter {
        RowWriter {
            parts: Arc::clone(self),
            format: self.format,
            has_fixed_columns: self.file_format.has_fixed_columns(),
            task: 0,
            part: 0,
            chunk: Chunk::default(),
            column_cache: ColumnCache::new(self.column_names.clone()),
        }
    }
}

impl RowWriter {
    /// Across all writers, tasks are `0..` with no gaps, and `part` never decreases with `task`.
    pub(crate) fn begin_task(&mut self, task: u64, part: usize) {
        self.task = task;
        self.part = part;
    }

    pub(crate) fn end_task(&mut self) -> Result<()> {
        self.flush()?;
        self.parts.end_task(self.task)
    }

    #[inline]
    pub(crate) fn write(&mut self, key: &impl Serialize, value: &impl Serialize) -> Result<()> {
        self.encode_row(key, value)?;
        if self.chunk.rows.len() >= CHUNK_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    /// Writes a row to the directory of `route`.
    pub(crate) fn write_to(
        &mut self,
        route: &str,
        key: &impl Serialize,
        value: &impl Serialize,
    ) -> Result<()> {
        let row_start = self.encode_row(key, value)?;
        self.chunk.route_last_row(route, row_start);
        if self.chunk.rows.len() + self.chunk.route_bytes() >= CHUNK_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    /// Converts encoded `keys` of `string_count` strings each to output text, in place. Returns
    /// false, with `keys` unchanged, if the format has no such fast path for them.
    pub(crate) fn preformat_keys(&self, keys: &mut ByteStringArray, string_count: usize) -> bool {
        self.parts.file_format.preformat_keys(keys, string_count)
    }

    /// Writes a row for each value, with `keys` from [`preformat_keys`](Self::preformat_keys).
    pub(crate) fn write_preformatted<K: Key, V: Serialize>(
        &mut self,
        keys: &ByteStringArray,
        values: &[V],
    ) -> Result<()> {
        let key_bytes = keys.bytes().padded();
        for (key_range, value) in keys.ranges().zip(values) {
            let rows = &mut self.chunk.rows;
            (self.format).encode_preformatted_row::<K, V>(rows, key_bytes, key_range, value)?;
            if rows.len() >= CHUNK_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Writes `rows` that another writer has encoded.
    pub(crate) fn write_encoded(&mut self, rows: &[u8]) -> Result<()> {
        self.chunk.rows.extend(rows);
        self.flush()
    }

    /// Appends a row to the chunk, and returns its start offset.
    #[inline]
    fn encode_row(&mut self, key: &impl Serialize, value: &impl Serialize) -> Result<usize> {
        let rows = &mut self.chunk.rows;
        let row_start = rows.len();
        let encoded = (self.format).encode_row(rows, &mut self.column_cache, key, value);
        encoded.inspect_err(|_| rows.truncate(row_start))?;
        let is_current = |columns| Arc::ptr_eq(columns, self.column_cache.current());
        if self.has_fixed_columns && !self.chunk.columns.as_ref().is_some_and(is_current) {
            return self.start_chunk_at(row_start).map(|()| 0);
        }
        Ok(row_start)
    }

    /// Makes the last row, at `row_start`, the first of a chunk with that row's columns. They may
    /// differ from the previous row's, since each route has its own header.
    #[cold]
    fn start_chunk_at(&mut self, row_start: usize) -> Result<()> {
        if row_start > 0 {
            let row = self.chunk.rows.as_slice()[row_start..].to_vec();
            self.chunk.rows.truncate(row_start);
            self.flush()?;
            self.chunk.rows.extend(&row);
        }
        self.chunk.columns = Some(Arc::clone(self.column_cache.current()));
        Ok(())
    }

    #[cold]
    fn flush(&mut self) -> Result<()> {
        if self.chunk.rows.len() == 0 {
            return Ok(());
        }
        self.chunk.part = self.part;
        self.parts.push_chunk(self.task, &mut self.chunk)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, PipeWriter};

    use super::*;
    use crate::cancel::Cancel;
    use crate::error::ErrorKind;
    use crate::output::files::Files;
    use crate::output::options::WriteOptions;

    fn write_one_row(pipe: PipeWriter) -> Result<()> {
        let files = Files::stream(Box::new(pipe));
        let options = WriteOptions::default();
        let parts = Arc::new(PartitionWriter::new(
            files,
            &options,
            &Default::default(),
            1,
            0,
            &Cancel::new(),
        )?);
        let mut writer = parts.writer();
        writer.write(&"key", &1)?;
        writer.end_task()?;
        parts.finish().map(drop)
    }

    #[test]
    fn finish_flushes_stream_output() {
        let (reader, writer) = io::pipe().unwrap();
        write_one_row(writer).unwrap();
        assert_eq!(io::read_to_string(reader).unwrap(), "key\t1\n");
    }

    #[test]
    fn broken_pipe_has_error_kind_closed_pipe() {
        let (_, writer) = io::pipe().unwrap();
        let error = write_one_row(writer).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ClosedPipe);
    }
}
