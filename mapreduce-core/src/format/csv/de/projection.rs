//! The fast path for a struct: the cells of its fields are located in advance, and passed as a
//! sequence.
//!
//! [`project`] works through a batch one column at a time, and has no type parameters. That leaves
//! little more than one load per field to the code that is compiled into the mapper.

use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{DeserializeSeed, SeqAccess};

use super::row::{RowRef, use_default_if_empty};
use super::state::DeserializerState;
use crate::batch::text::TextBatch;
use crate::batch::text_index::TextIndex;
use crate::format::binding::Binding;
use crate::format::csv::table::Table;
use crate::format::de::cell::{Cell, CellSpan};
use crate::format::de::error::{DecodeError, Result};
use crate::format::probe::FieldNames;

/// Returns the binding of `table` if each of its names has exactly one column.
fn get_flat_binding(table: &Table) -> Option<&Binding> {
    let binding = table.binding.as_ref()?;
    let is_flat = binding.is_complete() && !binding.fields.iter().any(|field| field.is_nested);
    (is_flat && binding.fields.len() == binding.names.len()).then_some(binding)
}

/// Fills `state.projected_cells`, unless a row of `batch` needs validation.
pub(crate) fn project(batch: &TextBatch, table: &Table, state: &mut DeserializerState) {
    let index = &batch.index;
    let Some(Binding { fields, .. }) = get_flat_binding(table) else {
        return;
    };
    if batch.needs_validation || !has_width(index, table.header.len()) {
        return;
    }
    let spans = &mut state.projected_cells;
    spans.resize(fields.len() * index.rows.len(), CellSpan::default());
    let cell_ends = &index.cell_ends[..];
    for (field_index, field) in fields.iter().enumerate() {
        let spans = spans
            .chunks_exact_mut(fields.len())
            .map(|row| &mut row[field_index]);
        if field.column == 0 {
            for ((span, row), record) in spans.zip(&index.rows).zip(&index.records) {
                *span = CellSpan::new(record.start, cell_ends[row.start as usize]);
            }
        } else {
            for (span, row) in spans.zip(&index.rows) {
                let cell_index = row.start as usize + field.column;
                *span = CellSpan::new(cell_ends[cell_index - 1] + 1, cell_ends[cell_index]);
            }
        }
    }
    if !batch.has_verbatim_cells {
        for span in spans {
            *span = Cell::new(batch, span.range()).span;
        }
    }
    state.is_projected = true;
}

/// Whether every row has `width` cells, followed at most by trailing delimiters.
fn has_width(index: &TextIndex, width: usize) -> bool {
    let widths = index.rows.iter().map(|row| row.end - row.start);
    widths.fold(0, |mismatch, row_width| mismatch | row_width ^ width as u32) == 0
        || index.rows.iter().all(|row| {
            let rest = index.cell_ends[row.range()].get(width - 1..);
            matches!(rest, Some(ends @ [first, ..]) if ends[ends.len() - 1] == first + ends.len() as u32 - 1)
        })
}

/// The fields of one row that have not been read yet.
pub(crate) struct ProjectedFields<'r> {
    row: RowRef<'r>,
    spans: &'r [CellSpan],
}

impl<'r> ProjectedFields<'r> {
    /// Returns `None` unless the table has one column for each of `names`.
    #[inline(always)]
    pub(crate) fn new(row: RowRef<'r>, names: FieldNames) -> Result<Option<Self>> {
        let spans = match row.state.projected_names.get() {
            Some(cached) if std::ptr::eq(cached, names) => {
                Some(&row.state.projected_cells[row.index * names.len()..])
            }
            _ => find_spans(row, names)?,
        };
        // The length of `names` is a constant, which removes the bounds check of each field.
        let spans = spans.map(|spans| &spans[..names.len()]);
        Ok(spans.map(|spans| Self { row, spans }))
    }
}

/// The slow path: for the first row of a batch, a retry, or a batch that was not projected.
#[cold]
fn find_spans(row: RowRef<'_>, names: FieldNames) -> Result<Option<&[CellSpan]>> {
    let RowRef { state, index, .. } = row;
    let is_bound = |binding: &&Binding| state.binding_cache.is_bound(binding, names);
    let Some(Binding { fields, .. }) = get_flat_binding(row.table).filter(is_bound) else {
        return Ok(None);
    };
    if state.is_projected && state.retried_record.get() != Some(index) {
        state.projected_names.set(Some(names));
        return Ok(Some(&state.projected_cells[index * names.len()..]));
    }
    let row = row.validate()?;
    let spans = fields.iter().map(|field| row.cell(field.column).span);
    Ok(Some(row.batch.arena.alloc_slice_fill_iter(spans)))
}

impl<'r> SeqAccess<'r> for ProjectedFields<'r> {
    type Error = DecodeError;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(&span) = self.spans.split_off_first() else {
            return Ok(None);
        };
        let cell = Cell {
            batch: self.row.batch,
            span,
        };
        match seed.deserialize(cell) {
            Ok(value) => Ok(Some(value)),
            Err(error) => recover(
                self.row.table,
                self.row.state,
                cell,
                self.spans.len(),
                error,
            )
            .map(|()| None),
        }
    }

    #[inline(always)]
    fn next_element<T: Deserialize<'r>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(PhantomData)
    }
}

/// Handles the failure of the field that `remaining_count` fields follow.
#[cold]
fn recover(
    table: &Table,
    state: &DeserializerState,
    cell: Cell<'_>,
    remaining_count: usize,
    error: DecodeError,
) -> Result<()> {
    let Binding { fields, .. } = table
        .binding
        .as_ref()
        .expect("a projected table has a binding");
    let column = fields[fields.len() - 1 - remaining_count].column;
    use_default_if_empty(state, cell, table.locate_error(column, error))
}
