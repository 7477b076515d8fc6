//! Parquet input: one split for each row group, decoded to Arrow columns a batch at a time.
//!
//! Only the columns that the mapper reads are fetched. [`super::de`] deserializes rows from them.

mod file;
mod projection;
mod read_ahead;
mod row_group;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ::parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parking_lot::{Condvar, Mutex};

use self::file::ParquetFile;
use crate::batch::RecordBatch;
use crate::error::Result;
use crate::format::file_format::{FormatReader, RecordSource, Split};
use crate::format::input_batch::InputBatch;
use crate::format::input_file::InputFile;
use crate::format::kind::InputFormat;
use crate::format::reads::Shape;

/// A file up to this size is one split, and is opened by the worker that claims it.
const SMALL_FILE_BYTES: u64 = 1 << 20;
/// The assumed ratio of decoded to stored bytes, where no footer has been read yet.
const EXPANSION_FACTOR: u64 = 16;
/// The smallest budget, which lets several workers share the row group of a small input.
const MIN_BUDGET_BYTES: u64 = 4 << 20;
/// The split of a file whose row count is not known yet.
const ALL_ROWS: Range<u64> = 0..u64::MAX;

/// Opens the Parquet files of one stage.
pub(super) struct ParquetReader(Arc<StageContext>);

struct StageContext {
    shape: Shape,
    /// The memory for the pages of all open row groups.
    budget_bytes: usize,
    /// The sum of all live [`MemoryReservation`]s.
    used_bytes: Mutex<usize>,
    memory_released: Condvar,
}

impl ParquetReader {
    pub(super) fn new(files: &[InputFile], shape: Shape, memory: usize) -> Self {
        let files = files
            .iter()
            .filter(|file| file.format == Some(InputFormat::Parquet));
        let stored_bytes: u64 = files.filter_map(|file| file.length).sum();
        let decoded_bytes = stored_bytes.saturating_mul(EXPANSION_FACTOR);
        Self(Arc::new(StageContext {
            shape,
            budget_bytes: decoded_bytes.max(MIN_BUDGET_BYTES).min(memory as u64) as usize,
            used_bytes: Mutex::new(0),
            memory_released: Condvar::new(),
        }))
    }
}

impl FormatReader for ParquetReader {
    fn reserved_bytes(&self) -> usize {
        self.0.budget_bytes
    }

    fn open(
        &self,
        file: &InputFile,
        file_index: usize,
        min_splits: usize,
    ) -> Result<Box<dyn RecordSource>> {
        let file = Arc::new(DeferredFile {
            context: Arc::clone(&self.0),
            input: file.clone(),
            file_index,
            opened: OnceLock::new(),
        });
        let is_small = file.input.length.is_some_and(|len| len <= SMALL_FILE_BYTES);
        let split_rows = if is_small && min_splits <= 1 {
            Vec::from([ALL_ROWS])
        } else {
            file.open()?.plan_splits(min_splits)
        };
        Ok(Box::new(ParquetSource(file, split_rows.into_iter())))
    }
}

struct DeferredFile {
    context: Arc<StageContext>,
    input: InputFile,
    file_index: usize,
    opened: OnceLock<Result<ParquetFile>>,
}

impl DeferredFile {
    fn open(&self) -> Result<&ParquetFile> {
        let open = || ParquetFile::open(&self.input, self.file_index, self.context.shape);
        self.opened.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

/// A file, and the rows of each of its remaining splits.
struct ParquetSource(Arc<DeferredFile>, std::vec::IntoIter<Range<u64>>);

impl RecordSource for ParquetSource {
    fn next_split(&mut self, _: &mut InputBatch) -> Result<Option<Box<dyn Split>>> {
        let Self(file, split_rows) = self;
        let Some(rows) = split_rows.next() else {
            return Ok(None);
        };
        let required_bytes = match file.opened.get() {
            Some(Ok(file)) => file.find_row_group(rows.start).estimate_page_bytes(),
            _ => file.input.length.unwrap_or(0) * EXPANSION_FACTOR,
        };
        Ok(Some(Box::new(ParquetSplit {
            file: Arc::clone(file),
            rows,
            batch_reader: None,
            _reservation: MemoryReservation::acquire(&file.context, required_bytes),
        })))
    }
}

/// Consecutive rows of one row group, or all rows of a small file.
struct ParquetSplit {
    file: Arc<DeferredFile>,
    /// The unread rows, numbered from the start of the file.
    rows: Range<u64>,
    /// The reader of the current row group, and the number of the row that it stops at.
    batch_reader: Option<(ParquetRecordBatchReader, u64)>,
    _reservation: MemoryReservation,
}

impl Split for ParquetSplit {
    fn read_batch(&mut self, batch: &mut InputBatch) -> Result<bool> {
        // The last batch's columns keep their pages in memory.
        batch.records = RecordBatch::Columns(Default::default());
        let file = self.file.open()?;
        let rows = self.rows.start..self.rows.end.min(file.row_count());
        if rows.is_empty() {
            return Ok(false);
        }
        let (mut reader, end_row) = match self.batch_reader.take() {
            Some(current) => current,
            None => file.create_batch_reader(rows.clone())?,
        };
        self.rows.start = file.read_batch(&mut reader, rows.start..end_row, batch)?;
        self.batch_reader = (self.rows.start < end_row).then_some((reader, end_row));
        Ok(true)
    }
}

/// A part of the stage's budget, which is released on drop.
struct MemoryReservation {
    context: Arc<StageContext>,
    bytes: usize,
}

impl MemoryReservation {
    /// Waits until earlier splits have released enough. A split that exceeds the budget runs alone.
    fn acquire(context: &Arc<StageContext>, bytes: u64) -> Self {
        let bytes = bytes.min(context.budget_bytes as u64) as usize;
        let mut used_bytes = context.used_bytes.lock();
        while *used_bytes + bytes > context.budget_bytes {
            context.memory_released.wait(&mut used_bytes);
        }
        *used_bytes += bytes;
        let context = Arc::clone(context);
        Self { context, bytes }
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        *self.context.used_bytes.lock() -= self.bytes;
        self.context.memory_released.notify_all();
    }
}
