//! A validated row, and access to its cells.

use serde::de::{DeserializeSeed, Error};

use super::state::DeserializerState;
use crate::batch::text::TextBatch;
use crate::format::csv::table::Table;
use crate::format::de::cell::Cell;
use crate::format::de::error::{Cause, CellOverride, DecodeError, Result};

/// A row that has not been validated yet.
#[derive(Clone, Copy)]
pub(crate) struct RowRef<'r> {
    pub(crate) batch: &'r TextBatch,
    pub(crate) table: &'r Table,
    pub(crate) state: &'r DeserializerState,
    pub(crate) index: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'r> {
    pub(super) batch: &'r TextBatch,
    pub(super) table: &'r Table,
    pub(super) state: &'r DeserializerState,
    start: usize,
    /// The end offset of each cell; never empty.
    pub(super) cell_ends: &'r [u32],
    /// Whether the overrides in `state` apply to this row.
    is_retry: bool,
}

impl<'r> RowRef<'r> {
    #[inline(always)]
    pub(crate) fn validate(self) -> Result<Row<'r>> {
        let row = self.to_row();
        let has_other_width = (self.table.width).is_some_and(|width| width != row.cell_ends.len());
        if self.batch.needs_validation || has_other_width {
            self.check_cells()?;
        }
        Ok(row)
    }

    #[inline(always)]
    fn to_row(self) -> Row<'r> {
        let batch = self.batch;
        Row {
            batch,
            table: self.table,
            state: self.state,
            start: batch.record_range(self.index).start,
            cell_ends: &batch.index.cell_ends[batch.index.rows[self.index].range()],
            is_retry: self.state.retried_record.get() == Some(self.index),
        }
    }

    /// Checks quoting, encoding and the cell count.
    #[inline(never)]
    fn check_cells(self) -> Result<()> {
        let row @ Row { batch, table, .. } = self.to_row();
        let range = batch.record_range(self.index);
        let misquoted = &batch.index.misquoted;
        let first = misquoted.partition_point(|&offset| (offset as usize) < range.start);
        if let Some(&offset) = misquoted.get(first)
            && (offset as usize) < range.end
        {
            let reason = "text follows a closing quote; double a quote that is inside quotes, \
                          or pass `--no-quotes` if quotes are ordinary characters here";
            let column = row.cell_ends.partition_point(|&end| end < offset);
            return Err(table.locate_error(column, DecodeError::custom(reason)));
        }
        if !table.is_hadoop_text && Cell::verbatim(batch, range).text().is_err() {
            for (column, cell) in row.cells().enumerate() {
                cell.text()
                    .map_err(|error| table.locate_error(column, error))?;
            }
        }
        let count = row.cell_ends.len();
        let width = table.width.unwrap_or(count);
        let (column, hint) = match (width..count).find(|&column| !row.cell(column).is_blank()) {
            Some(column) => (column, "; a cell that holds the delimiter needs quotes"),
            None if count < width => (count, ""),
            None => return Ok(()),
        };
        let reference_row = if table.header.is_empty() {
            "first row"
        } else {
            "header"
        };
        let reason =
            format_args!("the {reference_row} has {width} cells and this row {count}{hint}");
        Err(table.locate_error(column, DecodeError::custom(reason)))
    }
}

impl<'r> Row<'r> {
    #[inline(always)]
    pub(super) fn cell_start(self, column: usize) -> usize {
        match self.cell_ends.get(column.wrapping_sub(1)) {
            Some(&end) => end as usize + 1,
            None => self.start,
        }
    }

    #[inline(always)]
    pub(super) fn cell(self, column: usize) -> Cell<'r> {
        let range = self.cell_start(column)..self.cell_ends[column] as usize;
        self.apply_override(Cell::new(self.batch, range))
    }

    #[inline(always)]
    pub(super) fn apply_override(self, cell: Cell<'r>) -> Cell<'r> {
        if self.is_retry && has_override(self.state, cell, CellOverride::AlternateType) {
            cell.with_alternate_type()
        } else {
            cell
        }
    }

    pub(super) fn cells(self) -> impl Iterator<Item = Cell<'r>> {
        (0..self.cell_ends.len()).map(move |column| self.cell(column))
    }

    /// Whether an earlier attempt found that the field of `column` must take its default.
    #[inline]
    pub(super) fn is_omitted(self, column: usize) -> bool {
        self.is_retry && has_override(self.state, self.cell(column), CellOverride::Omitted)
    }

    #[inline(always)]
    pub(super) fn read_cell<T: DeserializeSeed<'r>>(
        self,
        column: usize,
        seed: T,
    ) -> Result<T::Value> {
        let table = self.table;
        seed.deserialize(self.cell(column))
            .map_err(|error| table.locate_error(column, error))
    }

    /// Reads a field whose key was already passed. If the field rejects an empty cell, the error
    /// requests a retry without that field.
    #[inline(always)]
    pub(super) fn read_map_value<T: DeserializeSeed<'r>>(
        self,
        column: usize,
        seed: T,
    ) -> Result<T::Value> {
        self.read_cell(column, seed).map_err(|error| {
            let cell = self.cell(column);
            if !cell.may_be_omitted(&error) {
                return error;
            }
            DecodeError::new(
                error,
                Cause::BlankCell(cell.offset(), CellOverride::Omitted),
            )
        })
    }
}

#[cold]
fn has_override(state: &DeserializerState, cell: Cell<'_>, cell_override: CellOverride) -> bool {
    let overrides = &state.retry.borrow().overrides;
    overrides.contains(&(cell.offset(), cell_override))
}

/// Handles the failure of a field that is passed in a sequence: if `cell` is empty, the row
/// continues without it.
#[cold]
pub(super) fn use_default_if_empty(
    state: &DeserializerState,
    cell: Cell<'_>,
    error: DecodeError,
) -> Result<()> {
    if !cell.may_be_omitted(&error) {
        return Err(error);
    }
    state.retry.borrow_mut().omission_error = Some(error);
    Ok(())
}
