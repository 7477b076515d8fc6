//! Which typed columns of a file a mapper reads, and under which names.

#![allow(
    dead_code,
    reason = "every format with typed columns is an optional feature"
)]

use super::binding::{self, BindError, Binding, format_names};
use super::reads::Shape;

#[derive(Debug)]
pub(crate) struct ColumnLayout {
    /// The names of all of the file's columns.
    pub(crate) header: Vec<String>,
    /// The index in `header` of each column of a batch. For a struct, these are the columns of its
    /// fields, in field order; otherwise all columns.
    pub(crate) file_columns: Vec<usize>,
    /// The name of each column of a batch, as the mapper's type spells it.
    pub(crate) keys: Vec<String>,
    /// `Some` if the mapper takes a struct.
    pub(crate) binding: Option<Binding>,
}

impl ColumnLayout {
    pub(crate) fn new(shape: Shape, header: Vec<String>) -> Result<Self, BindError> {
        let mut binding = Binding::new(shape, &header)?;
        let (file_columns, keys) = if let Some(Binding { names, fields, .. }) = &mut binding {
            // Only text formats spread a nested struct over `field.member` columns.
            fields.retain(|field| !field.is_nested);
            if fields.is_empty() && !names.is_empty() {
                return Err(BindError::NoMatchingColumn {
                    names: format_names(names),
                    header: format_names(&header),
                });
            }
            (fields.iter().map(|field| (field.column, field.name.into()))).unzip()
        } else {
            let keys = binding::resolve_map_keys(shape, &header);
            binding::check_map_keys(shape, &keys)?;
            ((0..header.len()).collect(), keys)
        };
        Ok(Self {
            header,
            file_columns,
            keys,
            binding,
        })
    }
}
