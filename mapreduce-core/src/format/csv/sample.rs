//! The first rows of a file, split with a candidate delimiter.

use super::scan::{Dialect, scan_rows};
use super::table::SAMPLE_ROW_COUNT;
use crate::batch::text_index::TextIndex;
use crate::format::scan::window::Window;

pub(super) struct SampleRow<'a> {
    pub(super) dialect: Dialect,
    pub(super) start: usize,
    pub(super) next_start: usize,
    /// The row without its line break.
    pub(super) bytes: &'a [u8],
    /// The cells, including their quotes and spaces.
    pub(super) cells: Vec<&'a [u8]>,
}

/// Returns the first rows of `head` that have a nonempty cell.
pub(super) fn sample_rows(
    head: &[u8],
    at_end: bool,
    dialect: Dialect,
) -> impl Iterator<Item = SampleRow<'_>> {
    let mut next_start = 0;
    let mut index = TextIndex::default();
    let rows = std::iter::from_fn(move || {
        let start = next_start;
        let window = Window {
            bytes: head,
            start,
            stop: start + 1,
            at_end,
        };
        index.clear();
        next_start = scan_rows(window, dialect, &mut index);
        let mut cell_start = start;
        let to_cell =
            |&end| &head[std::mem::replace(&mut cell_start, end as usize + 1)..end as usize];
        let cell_ends = &index.cell_ends[index.rows.first()?.range()];
        Some(SampleRow {
            dialect,
            start,
            next_start,
            bytes: &head[index.records[0].range()],
            cells: cell_ends.iter().map(to_cell).collect(),
        })
    });
    rows.filter(|row| row.width() > 0).take(SAMPLE_ROW_COUNT)
}

impl SampleRow<'_> {
    /// The cells up to the last nonempty one, trimmed and unquoted.
    pub(super) fn texts(&self) -> Vec<String> {
        let to_text = |cell: &&[u8]| {
            let text = String::from_utf8_lossy(cell);
            let text = text.trim();
            match text
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'))
            {
                Some(inner) if self.dialect.quotes => inner.trim().replace("\"\"", "\""),
                _ => text.to_owned(),
            }
        };
        self.cells[..self.width()].iter().map(to_text).collect()
    }

    pub(super) fn nonempty_count(&self) -> usize {
        self.cells.iter().filter(|cell| !is_empty(cell)).count()
    }

    /// The number of cells up to the last nonempty one.
    pub(super) fn width(&self) -> usize {
        (self.cells.iter().rposition(|cell| !is_empty(cell))).map_or(0, |last| last + 1)
    }

    /// Whether the first cell is the only nonempty one.
    pub(super) fn may_be_title(&self) -> bool {
        self.width() == 1
    }

    /// Whether the row has several cells, with a space after each delimiter.
    pub(super) fn is_padded(&self) -> bool {
        let later_cells = &self.cells[1..self.width()];
        !later_cells.is_empty() && later_cells.iter().all(|cell| cell.starts_with(b" "))
    }

    pub(super) fn is_fully_quoted(&self) -> bool {
        let is_quoted = |cell: &&[u8]| cell.trim_ascii_start().starts_with(b"\"");
        self.cells[..self.width()].iter().all(is_quoted)
    }

    pub(super) fn find_number(&self) -> Option<String> {
        self.texts().into_iter().find(|text| is_number(text))
    }
}

fn is_empty(cell: &[u8]) -> bool {
    matches!(cell.trim_ascii(), b"" | b"\"\"")
}

pub(super) fn is_number(text: &str) -> bool {
    text.contains(|char: char| char.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

/// What a cell's text suggests about the type of its column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellKind {
    Null,
    /// A number, date, time or boolean.
    Typed,
    Text,
}

impl CellKind {
    pub(super) fn of(text: &str) -> Self {
        let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        let is_numeric = |char: char| char.is_ascii_digit() || " +-.,:/%$TZeE".contains(char);
        if is_any(&[
            "", "-", "na", "n/a", "nan", "none", "null", "\\n", "inf", "-inf",
        ]) {
            Self::Null
        } else if is_any(&["true", "false"])
            || text
                .trim_start_matches(['+', '-', '.', '$'])
                .starts_with(|char: char| char.is_ascii_digit())
                && text.chars().all(is_numeric)
        {
            Self::Typed
        } else {
            Self::Text
        }
    }
}
