//! CSV as in RFC 4180, and its dialects.

pub(crate) mod de;
pub(super) mod header;
mod sample;
pub(super) mod scan;
pub(crate) mod ser;
pub(crate) mod table;

use super::file_format::FileFormat;
use super::ser::columns::Columns;

pub(super) struct CsvFormat;

impl FileFormat for CsvFormat {
    fn has_fixed_columns(&self) -> bool {
        true
    }

    fn supports_bom(&self) -> bool {
        true
    }

    fn encode_header(&self, columns: &Columns) -> Vec<u8> {
        ser::encode_header(columns)
    }
}
