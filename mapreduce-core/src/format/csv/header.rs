//! Detecting the header and the delimiter of a file.
//!
//! The first rows are split once for each candidate delimiter. A row is taken for the header only
//! on evidence:
//!
//! | The mapper's type | Evidence |
//! |---|---|
//! | a struct | the row has most of the field names |
//! | any other | the row has the names that a job writes, or it is text above a typed column |
//!
//! Without evidence the file is refused, and `--header` or `--no-header` decides.

use std::cmp::Reverse;
use std::fmt::Display;
use std::sync::Arc;

use heck::ToSnakeCase;

use super::sample::{CellKind, SampleRow, is_number, sample_rows};
use super::scan::Dialect;
use super::table::{BlankRows, RowFilter, SAMPLE_ROW_COUNT, Table, iter_nonblank_lines};
use crate::batch::bad_record::excerpt;
use crate::batch::text::CellOptions;
use crate::batch::text_index::count_lines;
use crate::error::{Error, ErrorKind, Result};
use crate::format::binding::{
    self, BindError, Binding, format_names, is_member_of, normalize_name,
};
use crate::format::input_file::InputFile;
use crate::format::json::members::is_numbered;
use crate::format::kind::InputFormat;
use crate::format::reads::{Shape, StructShape};

pub(crate) struct HeaderDetector<'a> {
    pub(crate) file: &'a InputFile,
    pub(crate) shape: Shape,
    /// The start of the file's text.
    pub(crate) head: &'a [u8],
    /// Whether `head` is the whole text.
    pub(crate) at_end: bool,
}

pub(crate) enum Detection {
    NeedsMoreBytes,
    /// The file has nothing but blank rows.
    Empty,
    /// With the offset of the first record.
    Table(Arc<Table>, usize),
}

impl<'a> HeaderDetector<'a> {
    /// Whether the file is Hadoop's text, as a job's `tsv` output is. The settings may have been
    /// meant for another input, so only `--header` turns such a file's first record into a header.
    pub(crate) fn is_hadoop_text(&self) -> Result<bool> {
        let InputFile {
            format, settings, ..
        } = self.file;
        match (self.shape, format) {
            (_, Some(InputFormat::Text)) => return Ok(true),
            (Shape::Map(_), _) => return Ok(false),
            (Shape::Pairs(_), Some(InputFormat::Tsv)) | (_, None) => {}
            _ => return Ok(false),
        }
        let first_line = iter_nonblank_lines(self.head).next().unwrap_or_default();
        let is_text_dialect =
            settings.quotes != Some(true) && settings.delimiter.is_none_or(|char| char == '\t');
        match (settings.header, self.shape) {
            (Some(true), _) => Ok(false),
            (Some(false), _) => {
                Ok(is_text_dialect && format.is_none() && first_line.contains(&b'\t'))
            }
            (None, Shape::Struct(shape)) => {
                Ok(is_text_dialect && self.is_headerless_row(shape, first_line))
            }
            (None, _) if is_text_dialect => Ok(true),
            (None, _) => Err(self.ambiguous_header_error(0, "")),
        }
    }

    /// Whether `first_line` has a tab-separated cell for each field, and the file has no header.
    fn is_headerless_row(&self, shape: StructShape, first_line: &[u8]) -> bool {
        let first_line = String::from_utf8_lossy(first_line);
        let cell_count = first_line.split('\t').count();
        let field_count = shape.field_count();
        // A nested struct takes several cells.
        let fits_fields = cell_count == field_count && cell_count > 1
            || cell_count >= field_count && first_line.split('\t').any(is_number);
        // A single field name may be data, as the word `count` is in the result of a word count.
        let is_header = |(match_count, row): (usize, SampleRow<'_>)| {
            match_count >= field_count
                || row.find_number().is_none() && (match_count > 1 || row.start == 0)
        };
        fits_fields && !self.find_named_header(shape).is_some_and(is_header)
    }

    pub(crate) fn detect_table(&self) -> Result<Detection> {
        let has_header = self.file.settings.header != Some(false);
        let first_row = match self.shape {
            Shape::Struct(shape) if has_header => self.find_named_header(shape).map(|(_, row)| row),
            Shape::Map(_) if !has_header => {
                let reason =
                    "the mapper's row takes its names from a header, so `--no-header` cannot apply";
                return Err(self.error_at(0, reason));
            }
            _ => self.find_first_full_row(has_header),
        };
        let Some(row) = first_row else {
            return self.explain_missing_header();
        };
        if has_header {
            let has_next_row = self
                .split_rows(row.dialect.delimiter)
                .any(|next| next.start > row.start);
            if !self.at_end && !has_next_row && !matches!(self.shape, Shape::Struct(_)) {
                return Ok(Detection::NeedsMoreBytes);
            }
            self.check_header(&row)?;
        }
        let table = self
            .create_table(&row, has_header)
            .map_err(|error| self.error_at(row.start, error))?;
        tracing::debug!(
            path = &*self.file.path,
            header = ?table.header,
            delimiter = ?char::from(row.dialect.delimiter),
            lines_above = table.lines_above_header,
            "{}", if has_header { "found the header" } else { "reading without a header" }
        );
        Ok(Detection::Table(
            table.into(),
            if has_header { row.next_start } else { 0 },
        ))
    }

    /// The candidate delimiters, the most likely first.
    fn list_delimiters(&self) -> Vec<u8> {
        match (self.file.settings.delimiter, self.file.format) {
            (Some(delimiter), _) => vec![delimiter as u8],
            (None, Some(InputFormat::Tsv)) => b"\t,;|".to_vec(),
            (None, _) => b",;\t|".to_vec(),
        }
    }

    fn split_rows(&self, delimiter: u8) -> impl Iterator<Item = SampleRow<'a>> + use<'a> {
        let quotes = self.file.settings.quotes.unwrap_or(true);
        sample_rows(
            self.head,
            self.at_end,
            Dialect {
                delimiter,
                quotes,
                padded: true,
            },
        )
    }

    /// The first row under each delimiter.
    fn sample_first_rows(&self) -> impl Iterator<Item = SampleRow<'a>> {
        let delimiters = self.list_delimiters().into_iter();
        delimiters.filter_map(|delimiter| self.split_rows(delimiter).next())
    }

    /// Returns the row that has the most of the struct's names, with their count.
    fn find_named_header(&self, shape: StructShape) -> Option<(usize, SampleRow<'a>)> {
        let with_match_count = |row: SampleRow<'a>| (count_matches(shape.names, &row.texts()), row);
        let mut first_rows = self.sample_first_rows().map(with_match_count);
        first_rows
            .find(|(match_count, _)| *match_count >= shape.field_count())
            .or_else(|| {
                let rows = self
                    .list_delimiters()
                    .into_iter()
                    .flat_map(|delimiter| self.split_rows(delimiter));
                let candidates = rows
                    .map(with_match_count)
                    .filter(|(match_count, _)| *match_count > 0);
                candidates.min_by_key(|(match_count, row)| (Reverse(*match_count), row.start))
            })
    }

    /// Returns the first non-title row, under the delimiter that gives the most rows of one width.
    fn find_first_full_row(&self, has_header: bool) -> Option<SampleRow<'a>> {
        let known_headers = self
            .sample_first_rows()
            .filter(|row| has_header && self.has_known_names(&row.texts()));
        if let Some(row) = known_headers.min_by_key(|row| Reverse(row.width())) {
            return Some(row);
        }
        let candidates = self.list_delimiters().into_iter().filter_map(|delimiter| {
            let rows: Vec<_> = self.split_rows(delimiter).collect();
            let count_rows = |width| rows.iter().filter(|row| row.cells.len() == width).count();
            let widths = rows.iter().map(|row| row.cells.len());
            let width = widths.max_by_key(|&width| (count_rows(width), width))?;
            let score = if width > 1 { count_rows(width) } else { 0 };
            let is_title = |row: &SampleRow<'_>| has_header && width > 1 && row.may_be_title();
            let first = rows.iter().position(|row| !is_title(row)).unwrap_or(0);
            Some((score, rows.into_iter().nth(first)?))
        });
        let best = candidates.min_by_key(|(score, _)| Reverse(*score));
        best.map(|(_, row)| row)
    }

    /// Whether `names` has a name that a job generates, or starts with a field of the mapper's type.
    fn has_known_names(&self, names: &[String]) -> bool {
        let leading_names = self.shape.column_types().leading_names;
        has_generated_name(names) || count_matches(leading_names, &names[..1]) > 0
    }

    /// Whether `header` has no typed cell, and has text above a column of typed cells.
    fn is_above_typed_column(&self, header: &SampleRow<'_>) -> bool {
        let to_kinds =
            |row: &SampleRow<'_>| Vec::from_iter(row.texts().iter().map(|text| CellKind::of(text)));
        let rows = self.split_rows(header.dialect.delimiter);
        let rows =
            rows.filter(|row| row.start > header.start && !row.bytes.ends_with(header.bytes));
        let rows: Vec<_> = rows.map(|row| to_kinds(&row)).collect();
        let has_kind = |column, kind| rows.iter().any(|row| row.get(column) == Some(&kind));
        let is_typed =
            |column| has_kind(column, CellKind::Typed) && !has_kind(column, CellKind::Text);
        let header_kinds = to_kinds(header);
        !header_kinds.contains(&CellKind::Typed)
            && (0..header_kinds.len())
                .any(|column| header_kinds[column] == CellKind::Text && is_typed(column))
    }

    /// Fails if `header` may be data, or if a row above it may be.
    fn check_header(&self, header: &SampleRow<'_>) -> Result<()> {
        if str::from_utf8(header.bytes).is_err() {
            let reason =
                "the header is invalid text; pass the file's `--encoding`, such as windows-1252";
            return Err(self.error_at(header.start, reason));
        }
        let is_declared = self.file.settings.header.is_some();
        let delimiter = header.dialect.delimiter;
        let mut rows_above = self
            .split_rows(delimiter)
            .take_while(|row| row.start < header.start);
        let is_struct = matches!(self.shape, Shape::Struct(_));
        if !is_declared
            && !is_struct
            && let Some(number) = header.find_number()
        {
            let detail = format!(", as it holds the number {number}");
            return Err(self.ambiguous_header_error(header.start, &detail));
        }
        let has_evidence = is_struct
            || matches!(self.shape, Shape::Map(Some(_)))
            || self.has_known_names(&header.texts())
            || self.is_above_typed_column(header);
        if !is_declared && !has_evidence {
            let detail = ", as no field name or column type sets it apart";
            return Err(self.ambiguous_header_error(header.start, detail));
        }
        // A title may hold the delimiter too, but with a space after it.
        let may_be_data = |row: &SampleRow<'_>| {
            let is_full = row.nonempty_count() * 2 > header.width()
                && (!row.is_padded() || header.is_padded());
            is_full || row.cells.len() == header.cells.len() && row.find_number().is_some()
        };
        let (row, reason) = if is_declared {
            (
                rows_above.find(|_| !has_evidence && delimiter != self.list_delimiters()[0]),
                "cannot tell whether this row is a title or the header of a single column; pass the `--delimiter`",
            )
        } else {
            (
                rows_above.find(may_be_data),
                "this row looks like data, but the header is below it; pass `--header` to skip all rows above the header",
            )
        };
        row.map_or(Ok(()), |row| Err(self.error_at(row.start, reason)))
    }

    /// Handles a file in which no row qualifies as the first.
    fn explain_missing_header(&self) -> Result<Detection> {
        let row_count = self.split_rows(self.list_delimiters()[0]).count();
        if !self.at_end && row_count < SAMPLE_ROW_COUNT {
            return Ok(Detection::NeedsMoreBytes);
        }
        let is_filler = |byte: &u8| byte.is_ascii_whitespace() || b",;|".contains(byte);
        let Some(start) = self.head.iter().position(|byte| !is_filler(byte)) else {
            return Ok(Detection::Empty);
        };
        let (Shape::Struct(shape), 1..) = (self.shape, row_count) else {
            return Err(self.error_at(start, "a quote opens in this row and never closes"));
        };
        let line = iter_nonblank_lines(&self.head[start..])
            .next()
            .unwrap_or_default();
        let remedy = match self.file.format {
            _ if str::from_utf8(line).is_err() || line.contains(&0) => {
                "this is not UTF-8 text, so pass its `--encoding`"
            }
            None => {
                "pass `--input-format text` for a job's output, `--no-header`, or `--delimiter`"
            }
            Some(_) => "pass `--no-header` to bind them by position, or the `--delimiter`",
        };
        let reason = format!(
            "found no header with the columns {}; {remedy}\n  | {}",
            format_names(shape.names),
            excerpt(line, 160)
        );
        Err(self.error_at(start, reason))
    }

    /// `row` is the header if `has_header`, and otherwise the first record.
    fn create_table(&self, row: &SampleRow<'_>, has_header: bool) -> Result<Table, BindError> {
        let shape = self.shape;
        let header = if has_header { row.texts() } else { Vec::new() };
        let width = if has_header {
            header.len()
        } else {
            row.cells.len()
        };
        let dialect = Dialect {
            padded: row.is_padded(),
            ..row.dialect
        };
        let is_map = matches!(shape, Shape::Map(_));
        let is_job_output = has_generated_name(&header);
        let quoted = row.is_fully_quoted();
        // A job writes a row of `None`s as empty cells, which in a single column is an empty line.
        let blank_rows = match (is_job_output || shape.column_types().all_optional, width) {
            (true, 1) => BlankRows::Keep,
            (true, _) => BlankRows::SkipEmptyLines,
            (false, _) => BlankRows::SkipEmptyRows { quoted },
        };
        // In a single column, a cell that equals the header may well be data.
        let repeated_header = (header.len() > 1).then_some(row.bytes);
        let map_keys = binding::resolve_map_keys(shape, &header);
        if is_map {
            check_unique(&header)?;
        }
        Ok(Table {
            dialect,
            cell_options: CellOptions {
                quotes: dialect.quotes,
                padded: dialect.padded,
                quotes_all_cells: quoted,
                has_json_values: is_job_output || !is_map,
                ..CellOptions::default()
            },
            row_filter: RowFilter::new(blank_rows, dialect.delimiter, repeated_header),
            is_hadoop_text: false,
            allows_missing_value: false,
            lines_above_header: if has_header {
                count_lines(&self.head[..row.start])
            } else {
                0
            },
            width: (has_header || shape != Shape::Sequence).then_some(width),
            binding: Binding::new(shape, &header)?.filter(|_| has_header),
            key_aliases: create_key_aliases(shape, &map_keys),
            incomplete_shape: binding::check_map_keys(shape, &map_keys)
                .is_err()
                .then_some(shape),
            map_keys,
            header,
        })
    }

    fn ambiguous_header_error(&self, offset: usize, detail: &str) -> Error {
        let remedy = match self.shape {
            Shape::Map(_) => "pass `--header` if it is; a map cannot be read with `--no-header`",
            _ => "pass `--no-header` if it is data, or else `--header`",
        };
        self.error_at(
            offset,
            format_args!("cannot tell whether this row is a header{detail}; {remedy}"),
        )
    }

    pub(crate) fn error_at(&self, offset: usize, reason: impl Display) -> Error {
        let line = count_lines(&self.head[..offset]) + 1;
        Error::new(
            ErrorKind::Input,
            format!("{}:{line}: {reason}", self.file.path),
        )
    }
}

/// Counts the `field_names` that have a column in `header`.
fn count_matches(field_names: &[&str], header: &[String]) -> usize {
    let normalized: Vec<_> = header.iter().map(|name| normalize_name(name)).collect();
    let has_column = |name: &&&str| {
        normalized.contains(&normalize_name(name))
            || header.iter().any(|column| is_member_of(column, name))
    };
    field_names.iter().filter(has_column).count()
}

/// Whether `header` has `key`, `value`, `key_1` or the like, as a job names its unnamed columns.
fn has_generated_name(header: &[String]) -> bool {
    header
        .iter()
        .any(|name| is_numbered(name, "key") || is_numbered(name, "value"))
}

/// A map would keep only one of two columns that have the same name.
fn check_unique(header: &[String]) -> Result<(), BindError> {
    let mut columns: Vec<_> = header
        .iter()
        .zip(0..)
        .filter(|(name, _)| !name.is_empty())
        .collect();
    columns.sort_unstable();
    match columns.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(&[(name, first), (_, second)]) => {
            Err(BindError::duplicate_column(name, first, second))
        }
        _ => Ok(()),
    }
}

/// Returns the spellings that a field of a flattened struct may have for each of `keys`.
fn create_key_aliases(shape: Shape, keys: &[String]) -> Vec<(String, usize)> {
    let Shape::Map(Some(lookup)) = shape else {
        return Vec::new();
    };
    let is_direct_field = |name: &str| lookup.find_field(name) < Some(lookup.count_direct_fields());
    let mut aliases: Vec<(String, usize)> = Vec::new();
    for (column, key) in keys
        .iter()
        .enumerate()
        .filter(|(_, key)| !is_direct_field(key))
    {
        for alias in [key.to_snake_case(), normalize_name(key)] {
            let is_new = !keys.contains(&alias) && aliases.last() != Some(&(alias.clone(), column));
            if is_new && !is_direct_field(&alias) {
                aliases.push((alias, column));
            }
        }
    }
    aliases
}
