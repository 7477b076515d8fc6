//! An open Parquet file: its footer, and the binding of its columns to the mapper's type.

use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ::parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowSelector};
use ::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use arrow_array::ArrayRef;
use arrow_schema::ArrowError;

use super::projection::Projection;
use super::read_ahead::ReadAheadReader;
use super::row_group::ProjectedRowGroup;
use crate::batch::RecordBatch;
use crate::batch::columns::{Column, ColumnBatch};
use crate::error::{Error, ErrorKind, Result};
use crate::format::column_layout::ColumnLayout;
use crate::format::input_batch::InputBatch;
use crate::format::input_file::InputFile;
use crate::format::layout::Layout;
use crate::format::reads::Shape;
use crate::storage::source::Contents;

type DecoderError = Box<dyn std::error::Error + Send + Sync>;

const CORRUPT_DATA: &str = "the Parquet data is corrupt";

pub(super) struct ParquetFile {
    input: InputFile,
    /// The file's index in the listing.
    file_index: usize,
    reader: ReadAheadReader,
    metadata: ParquetMetaData,
    /// The number of the first row of each row group, followed by the file's row count.
    row_group_bounds: Vec<u64>,
    layout: Arc<ColumnLayout>,
    projection: Projection,
}

impl ParquetFile {
    pub(super) fn open(input: &InputFile, file_index: usize, shape: Shape) -> Result<Self> {
        let usage_error = |reason| {
            let message = format!("cannot read {}: {reason}", input.path);
            Err(Error::new(ErrorKind::Usage, message))
        };
        if matches!(shape, Shape::Lines | Shape::Bytes) {
            return usage_error("Parquet has no lines; let the mapper take a struct or a tuple");
        }
        let contents = input.open().map_err(|cause| input.error(cause))?;
        let (Contents::Ranges(source), Some(end_offset)) = (contents, input.length) else {
            return usage_error("Parquet needs random access, so the input cannot be a pipe");
        };
        let reader = ReadAheadReader {
            source,
            end_offset,
            read_ahead_bytes: input.range_size(),
            buffer: Arc::default(),
            io_error: Arc::default(),
        };
        let file = run_decoder(input, &reader, || {
            let metadata = ParquetMetaDataReader::new().parse_and_finish(&reader)?;
            let mut row_count: u64 = 0;
            let mut row_group_bounds = vec![0];
            for row_group in metadata.row_groups() {
                row_count = (row_count.checked_add(row_group.num_rows().try_into()?))
                    .ok_or(CORRUPT_DATA)?;
                row_group_bounds.push(row_count);
            }
            let schema = metadata.file_metadata().schema_descr();
            let fields = schema.root_schema().get_fields().iter();
            let header = fields.map(|field| field.name().into()).collect();
            // An empty result has placeholder columns, which need not match the mapper's type.
            let shape = if row_count == 0 {
                Shape::Sequence
            } else {
                shape
            };
            let layout = ColumnLayout::new(shape, header)?;
            Ok(Self {
                input: input.clone(),
                file_index,
                reader: ReadAheadReader {
                    buffer: Arc::default(),
                    ..reader.clone()
                },
                projection: Projection::new(schema, &layout.file_columns)?,
                layout: Arc::new(layout),
                metadata,
                row_group_bounds,
            })
        })?;
        let row_count = file.row_count();
        tracing::debug!(path = %input.path, row_count, columns = ?file.layout.keys, "opened Parquet file");
        Ok(file)
    }

    pub(super) fn row_count(&self) -> u64 {
        self.row_group_bounds[self.metadata.num_row_groups()]
    }

    /// The rows of each split: its row groups, subdivided as far as needed for `min_splits`.
    pub(super) fn plan_splits(&self, min_splits: usize) -> Vec<Range<u64>> {
        let max_rows = (self.row_count() / min_splits.max(1) as u64).max(1);
        let subdivide = |bounds: &[u64]| {
            let end = bounds[1];
            let starts = (bounds[0]..end).step_by(max_rows as usize);
            starts.map(move |start| start..end.min(start + max_rows))
        };
        self.row_group_bounds
            .windows(2)
            .flat_map(subdivide)
            .collect()
    }

    /// The row group that contains row number `row`.
    pub(super) fn find_row_group(&self, row: u64) -> ProjectedRowGroup<'_> {
        let index = self.row_group_bounds.partition_point(|&start| start <= row) - 1;
        ProjectedRowGroup {
            file_metadata: &self.metadata,
            metadata: self.metadata.row_group(index),
            rows: self.row_group_bounds[index]..self.row_group_bounds[index + 1],
            leaf_indices: &self.projection.leaf_indices,
            file_reader: &self.reader,
        }
    }

    /// Returns a reader of `rows` that stops at the end of their first row group, and its end row.
    pub(super) fn create_batch_reader(
        &self,
        rows: Range<u64>,
    ) -> Result<(ParquetRecordBatchReader, u64)> {
        let row_group = self.find_row_group(rows.start);
        let end_row = rows.end.min(row_group.rows.end);
        let selection = vec![
            RowSelector::skip((rows.start - row_group.rows.start) as usize),
            RowSelector::select((end_row - rows.start) as usize),
        ];
        run_decoder(&self.input, &self.reader, || {
            let reader = ParquetRecordBatchReader::try_new_with_row_groups(
                &self.projection.field_levels,
                &row_group,
                row_group.choose_batch_rows(),
                Some(selection.into()),
            );
            Ok((reader?, end_row))
        })
    }

    /// Decodes the first of `rows`, which are those that `reader` has left, into `batch`. Returns
    /// the number of the next row.
    pub(super) fn read_batch(
        &self,
        reader: &mut ParquetRecordBatchReader,
        rows: Range<u64>,
        batch: &mut InputBatch,
    ) -> Result<u64> {
        let (row_count, columns) = run_decoder(&self.input, &self.reader, || {
            let arrays = match reader.next() {
                None => return Err("a column has fewer rows than its row group".into()),
                // Arrow would display this as an invalid argument.
                Some(Err(ArrowError::ParquetError(message))) => return Err(message.into()),
                Some(result) => result?,
            };
            let row_count = arrays.num_rows();
            let mut leaf_types = self.projection.leaf_types.iter().copied();
            let downcast = |array: &ArrayRef| Column::new(array, row_count, &mut leaf_types);
            let columns: Option<_> = arrays.columns().iter().map(downcast).collect();
            Ok((row_count, columns.ok_or(CORRUPT_DATA)?))
        })?;
        let end_row = rows.end.min(rows.start + row_count as u64);
        let layout = Layout::Columns(Arc::clone(&self.layout));
        batch.reset(&self.input.path, self.file_index, layout);
        batch.records = RecordBatch::Columns(ColumnBatch {
            columns,
            rows: rows.start..end_row,
            ..ColumnBatch::default()
        });
        batch.input_bytes = self.prorate_length(end_row) - self.prorate_length(rows.start);
        Ok(end_row)
    }

    /// The share of the file's length that `row_count` rows represent, for progress reporting.
    fn prorate_length(&self, row_count: u64) -> u64 {
        let product = u128::from(self.reader.end_offset) * u128::from(row_count);
        (product / u128::from(self.row_count())) as u64
    }
}

/// Converts a failure of `decode` to an error that names `input`. The parquet crate panics on some
/// corrupt data.
fn run_decoder<T>(
    input: &InputFile,
    reader: &ReadAheadReader,
    decode: impl FnOnce() -> Result<T, DecoderError>,
) -> Result<T> {
    let result =
        catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(CORRUPT_DATA.into()));
    result.map_err(|cause| {
        let io_error = reader.io_error.lock().take();
        input.error(io_error.unwrap_or_else(|| io::Error::other(cause)))
    })
}
