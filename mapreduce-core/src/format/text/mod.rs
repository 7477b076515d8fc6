//! Hadoop's text format: tab-separated cells with no escaping.

pub(super) mod ser;

use super::file_format::FileFormat;
use super::ser::SerializeResult;
use crate::util::buffer::ByteStringArray;

pub(super) struct TextFormat;

impl FileFormat for TextFormat {
    /// Readers strip a byte order mark, and decode the file as UTF-16 if it is one of those.
    fn check_first_row(&self, rows: &[u8]) -> SerializeResult {
        match encoding_rs::Encoding::for_bom(rows) {
            Some(_) => Err(ser::ambiguity_error("a leading byte order mark")),
            None => Ok(()),
        }
    }

    fn preformat_keys(&self, keys: &mut ByteStringArray, string_count: usize) -> bool {
        ser::keys_to_tsv(keys, string_count)
    }
}
