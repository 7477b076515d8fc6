//! Parquet output.
//!
//! A result is only `Serialize`, so its schema is known only after the last row: a column may be
//! `None` for the first million. Rows are therefore written to spool files while their types are
//! inferred. The spools are then cut into row groups at a fixed size, which are converted to Arrow
//! arrays and encoded in parallel, and appended to their files in order.

mod array_builder;
pub(crate) mod row_encoder;
mod row_group;
mod schema;
mod spool;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ::parquet::arrow::arrow_writer::ArrowColumnChunk;
use ::parquet::basic::Compression as PageCodec;
use ::parquet::errors::ParquetError;
use ::parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use ::parquet::file::writer::SerializedFileWriter;
use parking_lot::Mutex;

use self::row_group::RowGroupEncoder;
use self::schema::{ColumnType, merge_types};
use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind, Result};
use crate::format::file_format::{FileConverter, SpooledFiles};
use crate::format::ser::columns::Columns;
use crate::storage::compression::Compression;
use crate::util::buffer::RECORD_COPY_COUNT;
use crate::util::parallel;
use crate::util::reorder_buffer::ReorderBuffer;

/// The spooled size of a row group. Only a group of one row is larger.
const ROW_GROUP_BYTES: usize = 8 << 20;
/// What a worker holds while it encodes a row group: the rows, their pages, and dictionaries.
const WORKER_BYTES: usize = 3 * ROW_GROUP_BYTES;
const OUTPUT_BUFFER_BYTES: usize = 256 << 10;

type FileWriter = SerializedFileWriter<BufWriter<Box<dyn Write + Send>>>;

/// Converts the spools of one sink to its Parquet files.
pub(super) struct ParquetConverter {
    properties: WriterPropertiesPtr,
    memory: usize,
    /// The inferred types, by the column names of the rows.
    column_types: Mutex<HashMap<Vec<String>, Vec<ColumnType>>>,
    max_row_bytes: AtomicUsize,
}

impl ParquetConverter {
    pub(super) fn new(compression: Option<Compression>, memory: usize) -> Self {
        let codec = match compression {
            None => PageCodec::SNAPPY,
            Some(Compression::Gzip) => PageCodec::GZIP(Default::default()),
            Some(Compression::Zstd) => PageCodec::ZSTD(Default::default()),
        };
        Self {
            properties: Arc::new(WriterProperties::builder().set_compression(codec).build()),
            memory,
            column_types: Mutex::default(),
            max_row_bytes: AtomicUsize::new(0),
        }
    }

    /// An encoder for each list of column names, including the empty one of a file without rows.
    fn create_encoders(&self) -> Result<HashMap<Vec<String>, RowGroupEncoder>, ParquetError> {
        let create = |names: &[String], types| RowGroupEncoder::new(names, types, &self.properties);
        // Readers require at least one column.
        let placeholder_names = ["key", "value"].map(String::from);
        let placeholder = create(&placeholder_names, vec![ColumnType::Unknown; 2])?;
        let mut encoders = HashMap::from([(Vec::new(), placeholder)]);
        for (names, types) in self.column_types.lock().drain() {
            encoders.insert(names.clone(), create(&names, types)?);
        }
        Ok(encoders)
    }

    fn choose_thread_count(&self) -> usize {
        let long_row_bytes = RECORD_COPY_COUNT * self.max_row_bytes.load(Ordering::Relaxed);
        (self.memory / WORKER_BYTES.max(long_row_bytes)).clamp(1, parallel::get_thread_count())
    }
}

impl FileConverter for ParquetConverter {
    fn observe(&self, columns: &Columns, rows: &[u8]) {
        let mut types = vec![ColumnType::Unknown; columns.names().len()];
        let mut max_row_bytes = 0;
        for mut row in spool::iter_rows(rows) {
            max_row_bytes = row.remaining_bytes().max(max_row_bytes);
            for column_type in &mut types {
                column_type.observe_value(&mut row);
            }
        }
        self.max_row_bytes
            .fetch_max(max_row_bytes, Ordering::Relaxed);
        let mut types_by_names = self.column_types.lock();
        match types_by_names.get_mut(columns.names()) {
            Some(merged_types) => merge_types(merged_types, types),
            None => drop(types_by_names.insert(columns.names().to_vec(), types)),
        }
    }

    fn convert(&self, files: &mut SpooledFiles<'_>, cancel: &Cancel) -> Result<()> {
        let encoders = self.create_encoders().map_err(convert_write_error)?;
        let splitter = Mutex::new(RowGroupSplitter {
            files,
            encoders: &encoders,
            properties: &self.properties,
            current_spool: None,
            partial_row: Vec::new(),
            next_index: 0,
        });
        let mut file_writer = None;
        let append =
            move |group| append_row_group(&mut file_writer, group).map_err(convert_write_error);
        let reorder_buffer = ReorderBuffer::new(0, Box::new(append));
        let encode_row_groups = || loop {
            cancel.check()?;
            let Some(group) = splitter.lock().read_row_group()? else {
                return Ok(());
            };
            let chunks = group
                .encoder
                .encode_rows(group.rows)
                .map_err(convert_write_error)?;
            reorder_buffer.push(group.index, (chunks, group.position), 1)?;
            reorder_buffer.end(group.index)?;
        };
        let run_worker = || reorder_buffer.abort_on_failure(encode_row_groups);
        let thread_count = self.choose_thread_count();
        tracing::debug!(thread_count, "encoding Parquet row groups");
        std::thread::scope(|scope| {
            for _ in 1..thread_count {
                scope.spawn(run_worker);
            }
            run_worker();
        });
        reorder_buffer.finish()
    }
}

/// The rows of one row group, as they were spooled.
struct SpooledRowGroup<'a> {
    /// The index of this row group among those of all files.
    index: u64,
    rows: Vec<u8>,
    encoder: &'a RowGroupEncoder,
    position: PositionInFile,
}

struct PositionInFile {
    /// The writer of the file, if this is its first row group.
    new_file: Option<FileWriter>,
    is_last: bool,
}

/// Reads the spools in order, one row group at a time.
struct RowGroupSplitter<'a, 'f> {
    files: &'a mut SpooledFiles<'f>,
    encoders: &'a HashMap<Vec<String>, RowGroupEncoder>,
    properties: &'a WriterPropertiesPtr,
    current_spool: Option<(File, &'a RowGroupEncoder)>,
    /// The start of the next row group's first row, which was read with the previous group.
    partial_row: Vec<u8>,
    next_index: u64,
}

impl<'a> RowGroupSplitter<'a, '_> {
    fn read_row_group(&mut self) -> Result<Option<SpooledRowGroup<'a>>> {
        let mut new_file = None;
        let (spool, encoder) = match self.current_spool.take() {
            Some(current) => current,
            None => {
                let Some(file) = self.files.next().transpose()? else {
                    return Ok(None);
                };
                let encoder =
                    &self.encoders[file.columns.as_deref().map_or(&[][..], Columns::names)];
                let output = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, file.output);
                let writer =
                    FileWriter::new(output, encoder.schema.clone(), self.properties.clone());
                new_file = Some(writer.map_err(convert_write_error)?);
                (file.rows, encoder)
            }
        };
        let (rows, is_last) = self.read_rows(&spool).map_err(|cause| {
            Error::with_source(
                ErrorKind::Output,
                "cannot read back the spooled rows",
                cause,
            )
        })?;
        self.current_spool = (!is_last).then_some((spool, encoder));
        self.next_index += 1;
        Ok(Some(SpooledRowGroup {
            index: self.next_index - 1,
            rows,
            encoder,
            position: PositionInFile { new_file, is_last },
        }))
    }

    /// Reads as many rows as fit a row group, or one larger row. Also returns whether `spool` ended.
    fn read_rows(&mut self, spool: &File) -> io::Result<(Vec<u8>, bool)> {
        let mut rows = std::mem::take(&mut self.partial_row);
        let mut target_len = ROW_GROUP_BYTES;
        loop {
            let missing_len = target_len - rows.len();
            rows.reserve_exact(missing_len);
            spool.take(missing_len as u64).read_to_end(&mut rows)?;
            if rows.len() < target_len {
                return Ok((rows, true));
            }
            let row_sizes =
                spool::iter_rows(&rows).map(|row| spool::ROW_HEADER_BYTES + row.remaining_bytes());
            match row_sizes.sum() {
                0 => target_len = spool::read_row_size(&rows).expect("`rows` holds a row header"),
                complete_len => {
                    self.partial_row = rows.split_off(complete_len);
                    return Ok((rows, false));
                }
            }
        }
    }
}

/// Appends a row group to its file. `open_file` holds the file's writer between calls.
fn append_row_group(
    open_file: &mut Option<FileWriter>,
    (chunks, position): (Vec<ArrowColumnChunk>, PositionInFile),
) -> Result<(), ParquetError> {
    let writer = position.new_file.or(open_file.take());
    let mut writer = writer.expect("the first row group of a file has `new_file`");
    if !chunks.is_empty() {
        let mut row_group = writer.next_row_group()?;
        for chunk in chunks {
            chunk.append_to_row_group(&mut row_group)?;
        }
        row_group.close()?;
    }
    if position.is_last {
        writer.close()?;
    } else {
        *open_file = Some(writer);
    }
    Ok(())
}

fn convert_write_error(error: ParquetError) -> Error {
    // An error of the output, such as a closed pipe, comes back inside an `io::Error`.
    if let ParquetError::External(cause) = &error
        && let Some(cause) = cause.downcast_ref().and_then(io::Error::get_ref)
        && let Some(output_error) = cause.downcast_ref::<Error>()
    {
        return output_error.clone();
    }
    Error::with_source(ErrorKind::Output, "cannot write Parquet", error)
}
