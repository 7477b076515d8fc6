//! The dialect, header and column binding of one file of delimited text.

use super::scan::Dialect;
use crate::batch::bad_record::excerpt;
use crate::batch::text::CellOptions;
use crate::batch::text_index::{Span, TextIndex};
use crate::format::binding::Binding;
use crate::format::de::error::DecodeError;
use crate::format::reads::Shape;
use crate::format::settings::InputSettings;

/// How many rows at the start of a file are examined to detect its header and delimiter.
pub(super) const SAMPLE_ROW_COUNT: usize = 100;
const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();

/// CSV, TSV or Hadoop's text.
#[derive(Debug)]
pub(crate) struct Table {
    pub(crate) dialect: Dialect,
    pub(crate) cell_options: CellOptions,
    pub(crate) row_filter: RowFilter,
    /// Hadoop's text has no header or quoting, and its last column extends to the end of the line.
    pub(super) is_hadoop_text: bool,
    /// Whether a line of Hadoop's text that ends after a pair's key has an empty value.
    pub(super) allows_missing_value: bool,
    /// The column names; empty if there is no header.
    pub(crate) header: Vec<String>,
    pub(crate) lines_above_header: u64,
    /// The number of cells that every row must have, if that is known.
    pub(super) width: Option<usize>,
    pub(crate) binding: Option<Binding>,
    /// The key of each column, for a row that is read as a map.
    pub(super) map_keys: Vec<String>,
    /// Further keys, with their columns, for the fields of a flattened struct.
    pub(super) key_aliases: Vec<(String, usize)>,
    /// The mapper's type, if it has a field beside a flattened one that `map_keys` lacks.
    pub(super) incomplete_shape: Option<Shape>,
}

impl Table {
    /// Creates the table of a file of Hadoop's text that starts with `head`.
    pub(crate) fn for_hadoop_text(settings: &InputSettings, head: &[u8]) -> Self {
        let dialect = Dialect {
            delimiter: settings.delimiter.map_or(b'\t', |char| char as u8),
            quotes: false,
            padded: false,
        };
        let sample = iter_nonblank_lines(head).take(SAMPLE_ROW_COUNT);
        let (delimited, undelimited): (Vec<_>, Vec<_>) =
            sample.partition(|line| line.contains(&dialect.delimiter));
        // In a file of one column a blank line is an empty string, and no line has a value.
        let has_columns = delimited.len() >= undelimited.len().max(1);
        let blank_rows = if has_columns {
            BlankRows::SkipEmptyLines
        } else {
            BlankRows::Keep
        };
        Self {
            dialect,
            cell_options: CellOptions {
                has_json_values: true,
                ..CellOptions::default()
            },
            row_filter: RowFilter::new(blank_rows, dialect.delimiter, None),
            is_hadoop_text: true,
            allows_missing_value: has_columns,
            header: Vec::new(),
            lines_above_header: 0,
            width: None,
            binding: None,
            map_keys: Vec::new(),
            key_aliases: Vec::new(),
            incomplete_shape: None,
        }
    }

    /// Prefixes `error` with the number and name of `column`.
    #[cold]
    pub(super) fn locate_error(&self, column: usize, error: DecodeError) -> DecodeError {
        match self.header.get(column) {
            Some(name) => error.at(format_args!(
                "column {} (`{}`)",
                column + 1,
                excerpt(name.as_bytes(), 40)
            )),
            None => error.at(format_args!("column {}", column + 1)),
        }
    }
}

/// The lines of `text` that have more than spaces.
pub(crate) fn iter_nonblank_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|byte| b"\r\n".contains(byte));
    lines.filter(|line| line.iter().any(|&byte| byte != b' '))
}

/// Which blank rows are not records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BlankRows {
    Keep,
    /// Lines of nothing but spaces.
    SkipEmptyLines,
    /// Also rows of delimiters and spaces, which spreadsheets write after their data. With `quoted`,
    /// `"",""` is such a row too.
    SkipEmptyRows {
        quoted: bool,
    },
}

/// Recognizes blank rows and repetitions of the header.
#[derive(Debug)]
pub(crate) struct RowFilter {
    blank_rows: BlankRows,
    delimiter: u8,
    header_row: Option<Vec<u8>>,
    /// By a row's first byte, whether it may be skipped. Most rows then need no comparison.
    is_candidate: [bool; 256],
}

impl RowFilter {
    pub(super) fn new(blank_rows: BlankRows, delimiter: u8, header_row: Option<&[u8]>) -> Self {
        let mut is_candidate = [false; 256];
        let header_start = header_row.and_then(|row| row.first()).unwrap_or(&delimiter);
        for &byte in b" \t\r\n\""
            .iter()
            .chain([&delimiter, header_start, &UTF8_BOM[0]])
        {
            is_candidate[usize::from(byte)] = true;
        }
        Self {
            blank_rows,
            delimiter,
            header_row: header_row.map(<[u8]>::to_vec),
            is_candidate,
        }
    }

    /// Removes the skipped rows from `index`.
    pub(crate) fn apply(&self, bytes: &[u8], index: &mut TextIndex) {
        let is_skipped = |span: &Span| {
            self.is_candidate[usize::from(bytes[span.start as usize])]
                && self.is_skipped(&bytes[span.range()])
        };
        if self.blank_rows != BlankRows::Keep && index.records.iter().any(is_skipped) {
            let mut records = index.records.iter();
            index
                .rows
                .retain(|_| !records.next().is_some_and(is_skipped));
            index.records.retain(|span| !is_skipped(span));
        }
    }

    #[inline]
    fn is_skipped(&self, row: &[u8]) -> bool {
        // `cat *.csv` also repeats each file's byte order mark.
        if self.header_row.as_deref() == Some(row.strip_prefix(UTF8_BOM).unwrap_or(row)) {
            return true;
        }
        row.iter().all(|&byte| match (self.blank_rows, byte) {
            (BlankRows::SkipEmptyRows { .. }, b' ' | b'\t') => true,
            (BlankRows::SkipEmptyRows { quoted }, b'"') => quoted && self.is_quoted_blank(row),
            (BlankRows::SkipEmptyRows { .. }, _) => byte == self.delimiter,
            _ => byte == b' ' && byte != self.delimiter,
        })
    }

    /// Whether `row` is like `"","",""`. A lone `""` is how CSV writes one empty string.
    #[inline]
    fn is_quoted_blank(&self, row: &[u8]) -> bool {
        let mut cells = row.split(|&byte| byte == self.delimiter);
        row.len() > 2 && row.starts_with(b"\"\"") && cells.all(|cell| matches!(cell, b"" | b"\"\""))
    }
}
