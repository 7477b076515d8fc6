//! Records in memory, independent of the file and format that they came from.

pub(crate) mod bad_record;
#[cfg(feature = "parquet")]
pub(crate) mod columns;
pub(crate) mod memory_semaphore;
pub(crate) mod pairs;
pub(crate) mod split_boundary;
pub(crate) mod text;
mod text_buffer;
pub(crate) mod text_index;

use self::pairs::EncodedPairs;
use self::text::TextBatch;

/// A few hundred KiB of records.
///
/// The set of representations is closed because serde's traits are not object-safe: the row loop
/// matches on it, and stays monomorphic.
#[allow(
    clippy::large_enum_variant,
    reason = "there is one per worker, and a box costs a load per record"
)]
// An explicit tag is one comparison per record, where a niche takes several instructions.
#[repr(u8)]
pub(crate) enum RecordBatch {
    Text(TextBatch),
    #[cfg(feature = "parquet")]
    Columns(columns::ColumnBatch),
    Pairs(EncodedPairs),
}

impl RecordBatch {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Text(text) => text.index.records.len(),
            #[cfg(feature = "parquet")]
            Self::Columns(columns) => (columns.rows.end - columns.rows.start) as usize,
            Self::Pairs(pairs) => pairs.len(),
        }
    }

    /// The text of a record without its line break; empty if the batch is not text.
    #[inline(always)]
    pub(crate) fn bytes(&self, index: usize) -> &[u8] {
        match self {
            Self::Text(text) => &text.buffer.bytes()[text.record_range(index)],
            _ => &[],
        }
    }

    /// Where a record starts in its file: in bytes of UTF-8 text, or in rows for typed columns.
    #[inline]
    pub(crate) fn offset(&self, index: usize) -> u64 {
        match self {
            Self::Text(text) => text.base_offset + text.record_range(index).start as u64,
            #[cfg(feature = "parquet")]
            Self::Columns(columns) => columns.rows.start + index as u64,
            Self::Pairs(_) => 0,
        }
    }

    /// The line or row number of a record, from 1.
    pub(crate) fn find_line_number(&self, index: usize) -> Option<u64> {
        match self {
            Self::Text(text) => text.find_line_number(text.record_range(index).start),
            #[cfg(feature = "parquet")]
            Self::Columns(_) => Some(self.offset(index) + 1),
            Self::Pairs(_) => None,
        }
    }
}
