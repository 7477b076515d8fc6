//! Reading a row by position, as a pair or a tuple.

use serde::Deserialize;
use serde::de::{Deserializer, Error, Visitor};

use super::row::{Row, use_default_if_empty};
use crate::format::csv::table::Table;
use crate::format::de::cell::Cell;
use crate::format::de::error::{DecodeError, Result};
use crate::format::de::positional::{ColumnCursor, Positional};
use crate::format::de::value_is;
use crate::format::probe::FieldNames;

impl<'r> Row<'r> {
    /// Reads the key from the first columns, and the value from the rest.
    #[inline]
    pub(crate) fn deserialize_pair<K: Deserialize<'r>, V: Deserialize<'r>>(self) -> Result<(K, V)> {
        let cursor = &mut RowCursor::new(self, Part::Key);
        let has_value = size_of::<V>() > 0;
        let key = K::deserialize(Positional {
            cursor,
            is_last: !has_value,
        })?;
        cursor.part = Part::Value {
            start: cursor.column,
        };
        let value = V::deserialize(Positional {
            cursor,
            is_last: true,
        })?;
        cursor.finish(has_value).map(|()| (key, value))
    }

    #[inline]
    pub(crate) fn deserialize_tuple<V: Visitor<'r>>(
        self,
        len: usize,
        visitor: V,
    ) -> Result<V::Value> {
        let cursor = &mut RowCursor::new(self, Part::Tuple);
        let value = Positional {
            cursor,
            is_last: true,
        }
        .deserialize_tuple(len, visitor)?;
        cursor.finish(self.table.is_hadoop_text).map(|()| value)
    }
}

struct RowCursor<'r> {
    row: Row<'r>,
    column: usize,
    part: Part,
}

/// What a [`RowCursor`] is reading.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Tuple,
    Key,
    /// A pair's value, with its first column.
    Value {
        start: usize,
    },
}

impl<'r> RowCursor<'r> {
    #[inline(always)]
    fn new(row: Row<'r>, part: Part) -> Self {
        Self {
            row,
            column: 0,
            part,
        }
    }

    /// As [`ColumnCursor::read_cell`]. In Hadoop's text the last cell extends to the end of the line,
    /// and a line that ends after its key has an empty value, if `is_optional` or the table allows it.
    #[inline(always)]
    fn read_next<T>(
        &mut self,
        is_last: bool,
        is_optional: bool,
        read: impl FnOnce(Cell<'r>) -> Result<T>,
    ) -> Result<T> {
        let Self { row, column, part } = *self;
        let cell_count = row.cell_ends.len();
        let line_end = row.cell_ends[cell_count - 1] as usize;
        let extends_to_end = is_last && row.table.is_hadoop_text;
        let cell = match (column < cell_count, extends_to_end) {
            (true, true) => {
                row.apply_override(Cell::verbatim(row.batch, row.cell_start(column)..line_end))
            }
            (true, false) => row.cell(column),
            (false, true)
                if (is_optional || row.table.allows_missing_value)
                    && part == (Part::Value { start: column }) =>
            {
                Cell::verbatim(row.batch, line_end..line_end)
            }
            (false, _) => return Err(column_count_error(row.table, column, cell_count)),
        };
        self.column = if extends_to_end {
            cell_count
        } else {
            column + 1
        };
        read(cell).map_err(|error| row.table.locate_error(column, error))
    }

    #[inline(always)]
    fn finish(&self, needs_all_columns: bool) -> Result<()> {
        let width = self.row.table.width.unwrap_or(self.row.cell_ends.len());
        if needs_all_columns && self.column < width {
            return Err(column_count_error(self.row.table, self.column, width));
        }
        Ok(())
    }
}

/// The error for a row with `cell_count` cells, where the mapper's type ends or continues at `column`.
#[cold]
fn column_count_error(table: &Table, column: usize, cell_count: usize) -> DecodeError {
    let expected = if column < cell_count {
        format!("{column} columns")
    } else {
        format!("at least {} columns", column + 1)
    };
    let hint = if table.is_hadoop_text && cell_count == 1 {
        "; the line has no tab. To read whole lines, let the mapper take one `&str`; \
         for other columns, pass `--input-format` or `--delimiter`"
    } else {
        ""
    };
    let reason = format_args!("expected {expected}, found {cell_count}{hint}");
    table.locate_error(column, DecodeError::custom(reason))
}

impl<'r> ColumnCursor<'r> for RowCursor<'r> {
    type Cell = Cell<'r>;

    #[inline(always)]
    fn column(&self) -> usize {
        self.column
    }

    #[inline(always)]
    fn read_cell<T>(
        &mut self,
        is_last: bool,
        read: impl FnOnce(Cell<'r>) -> Result<T>,
    ) -> Result<T> {
        self.read_next(is_last, false, read)
    }

    #[inline(always)]
    fn begin_struct(&mut self, names: FieldNames) -> Result<bool> {
        let Row { state, table, .. } = self.row;
        state
            .binding_cache
            .check_field_order(names, &table.header, self.column)?;
        Ok(false)
    }

    #[inline(always)]
    fn read_option<V: Visitor<'r>>(&mut self, is_last: bool, visitor: V) -> Result<V::Value> {
        self.read_next(is_last, true, |cell| cell.deserialize_option(visitor))
    }

    fn read_sequence<V: Visitor<'r>>(&mut self, is_last: bool, visitor: V) -> Result<V::Value> {
        // In Hadoop's text a key of bytes is written verbatim, even if it looks like JSON.
        if self.row.table.is_hadoop_text && self.part == Part::Key && value_is::<V, Vec<u8>>() {
            return self.read_cell(is_last, |cell| cell.visit_byte_sequence(visitor));
        }
        self.read_cell(is_last, |cell| cell.deserialize_seq(visitor))
    }

    #[inline(always)]
    fn recover(&mut self, column: usize, error: DecodeError) -> Result<()> {
        if self.column == column + 1 && column < self.row.cell_ends.len() {
            return use_default_if_empty(self.row.state, self.row.cell(column), error);
        }
        Err(error)
    }
}
