//! What the deserializer remembers between the rows of one batch.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use crate::format::de::binding_cache::BindingCache;
use crate::format::de::cell::CellSpan;
use crate::format::de::error::{CellOverride, DecodeError};
use crate::format::probe::FieldNames;

#[derive(Default)]
pub(crate) struct DeserializerState {
    /// For each row, the cell of each field. Stale unless `is_projected`.
    pub(super) projected_cells: Vec<CellSpan>,
    pub(super) is_projected: bool,
    /// The requested field names, once they were compared with those of `projected_cells`.
    pub(super) projected_names: Cell<Option<FieldNames>>,
    pub(crate) binding_cache: BindingCache,
    /// The index of the record that `retry.overrides` applies to.
    pub(super) retried_record: Cell<Option<usize>>,
    pub(super) retry: RefCell<RetryState>,
}

#[derive(Default)]
pub(super) struct RetryState {
    /// Each override, with the offset of its cell.
    pub(super) overrides: Vec<(usize, CellOverride)>,
    /// Why the last field was omitted. This is the row's error if that field has no default.
    pub(super) omission_error: Option<DecodeError>,
    /// Columns whose map key is a field's spelling of their name.
    pub(super) renamed_columns: Vec<(usize, &'static str)>,
    /// The field index of each name of a nested struct, by the address of that name's entry.
    pub(super) nested_field_indices: HashMap<*const &'static str, Option<usize>>,
    /// Whether the row type keeps every key, so that a column must not be passed under two.
    pub(super) keeps_all_keys: bool,
}

impl DeserializerState {
    /// Resets the state for another batch, and keeps the largest allocation.
    pub(crate) fn clear(&mut self) {
        *self = Self {
            projected_cells: std::mem::take(&mut self.projected_cells),
            ..Self::default()
        };
    }
}

impl RetryState {
    pub(super) fn find_renamed_key(&self, column: usize) -> Option<&'static str> {
        let renamed = self
            .renamed_columns
            .iter()
            .find(|renamed| renamed.0 == column);
        renamed.map(|&(_, key)| key)
    }
}
