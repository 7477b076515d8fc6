//! The traits through which `input` and `output` use a format.
//!
//! Every method is called per file, split or batch. serde's traits are not object-safe, so the
//! per-row code is generic and is not part of these traits.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use super::input_file::InputFile;
use super::reads::Shape;
use super::ser::SerializeResult;
use super::ser::columns::Columns;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::format::input_batch::InputBatch;
use crate::storage::compression::Compression;
use crate::util::buffer::ByteStringArray;

/// A file format. The defaults describe line-oriented text without a header.
pub(crate) trait FileFormat: Sync {
    /// Creates the reader for those of a stage's `files` that have this format, limited to `memory`
    /// bytes. Returns `None` for a text format, which `input` decompresses, transcodes and splits.
    fn create_reader(
        &self,
        _files: &[InputFile],
        _shape: Shape,
        _memory: usize,
    ) -> Option<Box<dyn FormatReader>> {
        None
    }

    /// Whether all rows of an output directory must have the same columns.
    fn has_fixed_columns(&self) -> bool {
        false
    }

    /// Whether an output file may start with a byte order mark.
    fn supports_bom(&self) -> bool {
        false
    }

    /// Returns the bytes that precede the first row of each output file.
    fn encode_header(&self, _columns: &Columns) -> Vec<u8> {
        Vec::new()
    }

    /// Fails if the first of the encoded `rows` would be misread at the start of a file.
    fn check_first_row(&self, _rows: &[u8]) -> SerializeResult {
        Ok(())
    }

    /// Converts encoded `keys` of `string_count` strings each to output text, in place. Returns
    /// false, with `keys` unchanged, if the format has no such fast path for them.
    fn preformat_keys(&self, _keys: &mut ByteStringArray, _string_count: usize) -> bool {
        false
    }

    /// Creates the converter of a format that must see all rows before it writes a file, limited
    /// to `memory` bytes. Returns `None` if the encoded rows are the file's contents.
    fn create_converter(
        &self,
        _compression: Option<Compression>,
        _memory: usize,
    ) -> Option<Box<dyn FileConverter>> {
        None
    }
}

/// Opens the input files of one binary format, and holds the state that they share.
pub(crate) trait FormatReader: Send + Sync {
    /// The memory that all open splits may hold together.
    fn reserved_bytes(&self) -> usize;

    /// Opens `file`, which has `file_index` in the listing. `min_splits` is above 1 if the input is
    /// so small that the format's usual splits would leave workers idle.
    fn open(
        &self,
        file: &InputFile,
        file_index: usize,
        min_splits: usize,
    ) -> Result<Box<dyn RecordSource>>;
}

/// The splits of one file, in file order.
pub(crate) trait RecordSource: Send {
    /// Returns the next split, or `None` after the last. The split queue is locked during the call.
    /// A sequential source may prefetch into `batch`, which the split's first read then receives.
    fn next_split(&mut self, batch: &mut InputBatch) -> Result<Option<Box<dyn Split>>>;
}

/// The input of one map task.
pub(crate) trait Split {
    /// Fills `batch` with the next records. Returns false at the end of the split.
    fn read_batch(&mut self, batch: &mut InputBatch) -> Result<bool>;
}

/// A split of exactly one batch, which the function reads.
impl<F: FnOnce(&mut InputBatch) -> Result<()>> Split for Option<F> {
    fn read_batch(&mut self, batch: &mut InputBatch) -> Result<bool> {
        (self.take()).map_or(Ok(false), |read| read(batch).map(|()| true))
    }
}

/// Converts spooled rows to the output files of one sink.
pub(crate) trait FileConverter: Send + Sync {
    /// Inspects encoded `rows` before they are spooled. Workers call it concurrently.
    fn observe(&self, columns: &Columns, rows: &[u8]);

    /// Writes `files` one after another, once all rows have been observed.
    fn convert(&self, files: &mut SpooledFiles<'_>, cancel: &Cancel) -> Result<()>;
}

/// Opens each spool on demand, so that few file descriptors are in use.
pub(crate) type SpooledFiles<'a> = dyn Iterator<Item = Result<SpooledFile>> + Send + 'a;

/// One output file before its conversion.
#[allow(
    dead_code,
    reason = "every format that reads it is an optional feature"
)]
pub(crate) struct SpooledFile {
    /// `None` if the file's directory has no rows.
    pub(crate) columns: Option<Arc<Columns>>,
    pub(crate) rows: File,
    /// Unbuffered. Each `io::Error` that it returns wraps an [`Error`](crate::error::Error).
    pub(crate) output: Box<dyn Write + Send>,
}
