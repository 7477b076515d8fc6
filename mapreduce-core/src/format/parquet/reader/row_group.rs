//! The projected column chunks of one row group, and their sizes.

use std::ops::Range;
use std::sync::Arc;

use ::parquet::arrow::arrow_reader::RowGroups;
use ::parquet::basic::{Compression, Encoding};
use ::parquet::column::page::{PageIterator, PageReader};
use ::parquet::errors::{ParquetError, Result};
use ::parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use ::parquet::file::serialized_reader::SerializedPageReader;

use super::read_ahead::ReadAheadReader;

/// The target size of a decoded batch, which the split queue has reserved for each worker.
const BATCH_BYTES: u64 = 1 << 20;
const MAX_BATCH_ROWS: u64 = 4096;
/// The limit where the footer does not give the decoded size.
const UNKNOWN_SIZE_BATCH_ROWS: u64 = 64;
/// The largest slot that a value takes in an Arrow array: a string view.
const VALUE_SLOT_BYTES: u64 = 16;

pub(super) struct ProjectedRowGroup<'a> {
    pub(super) file_metadata: &'a ParquetMetaData,
    pub(super) metadata: &'a RowGroupMetaData,
    /// Its rows, numbered from the start of the file.
    pub(super) rows: Range<u64>,
    pub(super) leaf_indices: &'a [usize],
    pub(super) file_reader: &'a ReadAheadReader,
}

impl ProjectedRowGroup<'_> {
    fn iter_chunks(&self) -> impl Iterator<Item = &ColumnChunkMetaData> {
        (self.leaf_indices.iter()).filter_map(|&index| self.metadata.columns().get(index))
    }

    /// The most memory that its pages can take: some writers make a whole column chunk one page.
    pub(super) fn estimate_page_bytes(&self) -> u64 {
        let sizes = (self.iter_chunks())
            .flat_map(|chunk| [chunk.compressed_size(), chunk.uncompressed_size()]);
        sizes.map(i64::unsigned_abs).fold(0, u64::saturating_add)
    }

    /// How many rows of average size fit [`BATCH_BYTES`].
    pub(super) fn choose_batch_rows(&self) -> usize {
        let mut decoded_bytes: u64 = 1;
        let mut max_rows = MAX_BATCH_ROWS;
        for chunk in self.iter_chunks() {
            let string_bytes = chunk.unencoded_byte_array_data_bytes();
            // Prefix-compressed strings are the only ones that are expanded when they are decoded.
            if string_bytes.is_none() && chunk.encodings_mask().is_set(Encoding::DELTA_BYTE_ARRAY) {
                max_rows = UNKNOWN_SIZE_BATCH_ROWS;
            }
            let data_bytes = chunk.uncompressed_size().max(string_bytes.unwrap_or(0));
            let fixed_length = u64::try_from(chunk.column_descr().type_length()).unwrap_or(0);
            let slot_bytes = VALUE_SLOT_BYTES.max(fixed_length);
            decoded_bytes = decoded_bytes
                .saturating_add(data_bytes.unsigned_abs())
                .saturating_add(slot_bytes.saturating_mul(chunk.num_values().unsigned_abs()));
        }
        let fitting_rows = BATCH_BYTES.saturating_mul(self.num_rows() as u64) / decoded_bytes;
        fitting_rows.clamp(1, max_rows) as usize
    }
}

impl RowGroups for ProjectedRowGroup<'_> {
    fn num_rows(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    fn column_chunks(&self, projected_index: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.metadata.column(self.leaf_indices[projected_index]);
        if let Compression::BROTLI(_) | Compression::LZO = chunk.compression() {
            return Err(ParquetError::General(format!(
                "column {} is compressed with {:?}; the supported codecs are Snappy, gzip, zstd and LZ4",
                chunk.column_path(),
                chunk.compression_codec(),
            )));
        }
        let (offset, len) = chunk.byte_range();
        let reader = Arc::new(ReadAheadReader {
            end_offset: offset.saturating_add(len).min(self.file_reader.end_offset),
            buffer: Arc::default(),
            ..self.file_reader.clone()
        });
        let pages = SerializedPageReader::new(reader, chunk, self.num_rows(), None)?;
        Ok(Box::new(SingleChunk(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file_metadata
    }
}

/// Yields the page reader of one column chunk.
struct SingleChunk(Option<Box<dyn PageReader>>);

impl Iterator for SingleChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for SingleChunk {}
