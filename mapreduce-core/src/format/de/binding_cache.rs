//! Checking a struct's field names against a header once per batch, and not for every row.

use std::cell::{Cell, RefCell};

use serde::de::Error;

use super::error::{DecodeError, Result};
use crate::format::binding::{Binding, format_names, normalize_name};
use crate::format::probe::FieldNames;

#[derive(Default)]
pub(crate) struct BindingCache {
    /// The field names that were last found to equal those of the binding.
    bound_names: Cell<Option<FieldNames>>,
    /// The structs that passed [`Self::check_field_order`], each with its first column.
    ordered_structs: RefCell<Vec<(FieldNames, usize)>>,
}

impl BindingCache {
    /// Whether `binding` is for the struct that has `names`.
    #[inline(always)]
    pub(crate) fn is_bound(&self, binding: &Binding, names: FieldNames) -> bool {
        if self
            .bound_names
            .get()
            .is_some_and(|cached| std::ptr::eq(cached, names))
        {
            return true;
        }
        let is_equal = binding.names == names;
        self.bound_names.set(is_equal.then_some(names));
        is_equal
    }

    /// Fails if a struct that is read by position has the names of `header` in another order.
    #[inline]
    pub(crate) fn check_field_order(
        &self,
        names: FieldNames,
        header: &[String],
        first_column: usize,
    ) -> Result<()> {
        let is_same = |checked: &(FieldNames, usize)| {
            std::ptr::eq(checked.0, names) && checked.1 == first_column
        };
        if header.is_empty() || self.ordered_structs.borrow().iter().any(is_same) {
            return Ok(());
        }
        check_order(names, header.get(first_column..).unwrap_or_default())?;
        self.ordered_structs
            .borrow_mut()
            .push((names, first_column));
        Ok(())
    }
}

fn check_order(names: FieldNames, columns: &[String]) -> Result<()> {
    let find_column = |name: &&str| {
        let normalized = normalize_name(name);
        columns
            .iter()
            .position(|column| normalize_name(column) == normalized)
    };
    if names.iter().filter_map(find_column).is_sorted() {
        return Ok(());
    }
    Err(DecodeError::custom(format_args!(
        "the fields {} are read by position here, but the columns are {}; \
         reorder the fields, or let the mapper take the whole row as a struct",
        format_names(names),
        format_names(columns),
    )))
}
