//! Parquet, through the parquet crate's Arrow reader and writer. It needs the `parquet` feature.

pub(crate) mod de;
mod reader;
pub(crate) mod writer;

use self::reader::ParquetReader;
use self::writer::ParquetConverter;
use super::file_format::{FileConverter, FileFormat, FormatReader};
use super::input_file::InputFile;
use super::reads::Shape;
use crate::storage::compression::Compression;

pub(super) struct ParquetFormat;

impl FileFormat for ParquetFormat {
    fn create_reader(
        &self,
        files: &[InputFile],
        shape: Shape,
        memory: usize,
    ) -> Option<Box<dyn FormatReader>> {
        Some(Box::new(ParquetReader::new(files, shape, memory)))
    }

    fn has_fixed_columns(&self) -> bool {
        true
    }

    fn create_converter(
        &self,
        compression: Option<Compression>,
        memory: usize,
    ) -> Option<Box<dyn FileConverter>> {
        Some(Box::new(ParquetConverter::new(compression, memory)))
    }
}
