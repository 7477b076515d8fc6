//! How one file is divided into records, given its format, its first bytes and the mapper's type.

use std::sync::Arc;

use super::csv::header::{Detection, HeaderDetector};
use super::csv::scan::scan_rows;
use super::csv::table::{Table, iter_nonblank_lines};
use super::input_file::InputFile;
use super::json::de as json;
use super::kind::InputFormat;
use super::reads::Shape;
use super::scan::lines::scan_lines;
use super::scan::window::Window;
use crate::batch::split_boundary::Position;
use crate::batch::text_index::{Span, TextIndex, count_lines};
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) enum Layout {
    Lines,
    Json,
    Table(Arc<Table>),
    Document,
    #[allow(dead_code, reason = "every format with typed columns is optional")]
    Columns(Arc<super::column_layout::ColumnLayout>),
}

impl Layout {
    /// Returns the layout of a file whose text starts with `head`, and the position of its first
    /// record. Returns `None` if it needs a longer `head`, which it never does when `at_end`.
    ///
    /// Of the file's name, only the extension matters.
    pub(crate) fn resolve(
        file: &InputFile,
        shape: Shape,
        head: &[u8],
        at_end: bool,
    ) -> Result<Option<(Self, Position)>> {
        let detector = HeaderDetector {
            file,
            shape,
            head,
            at_end,
        };
        let layout = match (shape, file.format) {
            (Shape::Document { .. }, _) => Self::Document,
            (Shape::Lines | Shape::Bytes, _) => Self::Lines,
            (_, Some(InputFormat::Jsonl)) => Self::Json,
            (_, None) if shape.binds_by_name() && starts_with_json_object(head) => Self::Json,
            _ if detector.is_hadoop_text()? => {
                Self::Table(Table::for_hadoop_text(&file.settings, head).into())
            }
            _ => {
                let (layout, offset) = match detector.detect_table()? {
                    Detection::NeedsMoreBytes => return Ok(None),
                    Detection::Empty => (Self::Lines, head.len()),
                    Detection::Table(table, offset) => (Self::Table(table), offset),
                };
                let start = Position {
                    offset: offset as u64,
                    lines: count_lines(&head[..offset]),
                };
                return Ok(Some((layout, start)));
            }
        };
        if matches!(layout, Self::Json) && shape.binds_by_name() && is_array_of_objects(head) {
            let reason = "this is a JSON array, not JSON Lines; `jq -c '.[]'` converts it";
            return Err(detector.error_at(0, reason));
        }
        Ok(Some((layout, Position::default())))
    }

    /// The column names; empty if there is no header.
    pub(crate) fn header(&self) -> &[String] {
        match self {
            Self::Table(table) => &table.header,
            Self::Columns(columns) => &columns.header,
            _ => &[],
        }
    }

    /// The number of lines before `start`, the first record, that are not the header.
    pub(crate) fn count_leading_rows(&self, start: Position) -> u64 {
        match self {
            Self::Table(table) => table.lines_above_header,
            _ => start.lines,
        }
    }

    /// Whether a record can contain a line break.
    pub(crate) fn has_quotes(&self) -> bool {
        matches!(self, Self::Table(table) if table.dialect.quotes)
    }

    /// Indexes the complete records of `window`, and returns the offset after them.
    pub(super) fn scan(&self, window: Window<'_>, index: &mut TextIndex) -> usize {
        match self {
            Self::Table(table) => scan_rows(window, table.dialect, index),
            Self::Document if !window.at_end => window.start,
            Self::Document => {
                index
                    .records
                    .push(Span::new(window.start, window.bytes.len()));
                window.bytes.len()
            }
            _ => scan_lines(window, index),
        }
    }

    /// Removes blank rows and repeated headers from `index`.
    pub(super) fn remove_skipped_rows(&self, bytes: &[u8], index: &mut TextIndex) {
        match self {
            Self::Json => {
                (index.records).retain(|span| !bytes[span.range()].trim_ascii_start().is_empty())
            }
            Self::Table(table) => table.row_filter.apply(bytes, index),
            _ => {}
        }
    }
}

/// A line of Hadoop's text can start with `{` too, if its key is a map; a tab then follows the key.
fn starts_with_json_object(head: &[u8]) -> bool {
    iter_nonblank_lines(head).next().is_some_and(|line| {
        let line = line.trim_ascii();
        line.starts_with(b"{")
            && (!line.contains(&b'\t') || str::from_utf8(line).is_ok_and(json::is_valid))
    })
}

fn is_array_of_objects(json: &[u8]) -> bool {
    let elements = json.trim_ascii_start().strip_prefix(b"[");
    elements.is_some_and(|elements| elements.trim_ascii_start().starts_with(b"{"))
}

/// The last header that was resolved. Resolving one costs more than reading a small file.
#[derive(Default)]
pub(crate) struct HeaderCache(Option<(InputFile, Vec<u8>, Layout, Position)>);

impl HeaderCache {
    /// As [`Layout::resolve`]. `shape` must be the same in every call.
    pub(crate) fn resolve(
        &mut self,
        file: &InputFile,
        shape: Shape,
        head: &[u8],
        at_end: bool,
    ) -> Result<Option<(Layout, Position)>> {
        if let Some((cached_file, prefix, layout, start)) = &self.0
            && head.starts_with(prefix)
            && Arc::ptr_eq(&file.settings, &cached_file.settings)
            && file.format == cached_file.format
        {
            return Ok(Some((layout.clone(), *start)));
        }
        let resolved = Layout::resolve(file, shape, head, at_end)?;
        // Only a row that has every field's name is the header regardless of the rows after it.
        if let Some((layout @ Layout::Table(table), start)) = &resolved
            && (table.binding.as_ref()).is_some_and(|binding| binding.is_complete())
            && let prefix @ [.., b'\n'] = &head[..start.offset as usize]
        {
            self.0 = Some((file.clone(), prefix.to_vec(), layout.clone(), *start));
        }
        Ok(resolved)
    }
}
