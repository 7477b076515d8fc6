//! Retrying a row, for what serde reveals only by failing.
//!
//! A flattened struct exposes neither its names nor its types, an `Option` does not expose its inner
//! type, and a field does not tell that it has a default. Their errors do: `02134` was expected as a
//! number, or `Zip Code` as `zipCode`. Each override is made once, and that of a cell applies to its
//! row alone, so a result never depends on earlier rows.

use super::row::{Row, RowRef};
use super::state::RetryState;
use crate::error::{JobError, JobResult};
use crate::format::binding::{format_names, normalize_name};
use crate::format::csv::table::Table;
use crate::format::de::error::{Cause, CellOverride, DecodeError, UnexpectedValue};
use crate::format::de::infer::InferredValue;

/// Prepares another attempt at `row`, or fails with `error`.
#[cold]
pub(crate) fn prepare_retry(row: RowRef<'_>, error: DecodeError) -> JobResult {
    let RowRef { table, state, .. } = row;
    // While no record is marked as retried, reading cells does not borrow `state.retry`.
    let previous_record = state.retried_record.take();
    let retry = &mut *state.retry.borrow_mut();
    if previous_record != Some(row.index) {
        retry.overrides.clear();
    }
    let can_retry = match error.cause() {
        Cause::WrongType(UnexpectedValue::Char) | Cause::DuplicateField => {
            !std::mem::replace(&mut retry.keeps_all_keys, true) && !table.key_aliases.is_empty()
        }
        Cause::WrongType(found) => retry.switch_type(row.validate()?, found),
        &Cause::BlankCell(offset, cell_override)
            if !retry.overrides.contains(&(offset, cell_override)) =>
        {
            retry.overrides.push((offset, cell_override));
            true
        }
        Cause::TooFewElements => return Err(retry.omission_error.take().unwrap_or(error).into()),
        Cause::MissingField(name)
            if table.binding.is_none() && retry.rename_column(table, name) =>
        {
            true
        }
        &Cause::MissingField(name) => return Err(retry.explain_missing_field(table, name, error)),
        Cause::Probed => true,
        Cause::BlankCell(..) | Cause::Other => false,
    };
    if !can_retry {
        return Err(error.into());
    }
    if let Cause::BlankCell(..) = error.cause() {
        retry.omission_error = Some(error);
    }
    state.retried_record.set(Some(row.index));
    state.projected_names.take();
    Ok(())
}

impl RetryState {
    /// Gives the key `name` to a column that has another spelling of it, if there is one.
    fn rename_column(&mut self, table: &Table, name: &'static str) -> bool {
        let is_other_spelling = |&column: &usize| {
            let key = &table.map_keys[column];
            key != name
                && normalize_name(key) == normalize_name(name)
                && self.find_renamed_key(column).is_none()
        };
        let column = (0..table.header.len()).find(is_other_spelling);
        self.renamed_columns
            .extend(column.map(|column| (column, name)));
        column.is_some()
    }

    /// Switches a cell that was passed as `found` to its alternate type. Among equal cells it may
    /// pick the wrong one, which then fails too and is switched back.
    fn switch_type(&mut self, row: Row<'_>, found: &UnexpectedValue) -> bool {
        let is_found =
            |value: InferredValue<'_>| UnexpectedValue::from(value.to_unexpected()) == *found;
        for cell in row.cells() {
            let Ok((value, Some(alternative))) = cell.infer() else {
                continue;
            };
            match self
                .overrides
                .iter_mut()
                .find(|(offset, _)| *offset == cell.offset())
            {
                None if is_found(value) => self
                    .overrides
                    .push((cell.offset(), CellOverride::AlternateType)),
                Some((_, current @ CellOverride::AlternateType)) if is_found(alternative) => {
                    *current = CellOverride::OriginalType;
                }
                _ => continue,
            }
            return true;
        }
        false
    }

    /// If the field has a column, it is missing because its cell was omitted.
    fn explain_missing_field(&mut self, table: &Table, name: &str, error: DecodeError) -> JobError {
        let is_field = |column: &String| {
            column.rsplit('.').next().map(normalize_name) == Some(normalize_name(name))
        };
        match self.omission_error.take() {
            Some(omission_error) if table.header.iter().any(is_field) => omission_error.into(),
            _ => format!("{error}; the header has {}", format_names(&table.header)).into(),
        }
    }
}
