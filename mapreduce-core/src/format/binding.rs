//! Binding the fields of a mapper's type to the columns of a header, for every tabular format.

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use serde::de::{DeserializeSeed, Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::de::error::{Cause, DecodeError};
use super::probe::FieldNames;
use super::reads::{Shape, StructShape};
use crate::batch::bad_record::excerpt;
use crate::error::{Error, ErrorKind, Result};

/// Why a header does not fit a mapper's type. Column and field numbers start at 1.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BindError {
    #[error("the mapper takes {names}, but the columns are {header}")]
    NoMatchingColumn { names: String, header: String },
    #[error("columns {first} and {second} both match the field `{name}`; rename one")]
    DuplicateColumn {
        name: String,
        first: usize,
        second: usize,
    },
    #[error(
        "there is no column for field {field_number} of the struct, not counting flattened fields; \
         the header has {header}. Beside `#[serde(flatten)]` every field needs a column, \
         so move one that may be missing into a flattened struct"
    )]
    MissingFlattenSibling { field_number: usize, header: String },
}

impl BindError {
    pub(crate) fn duplicate_column(name: &str, first: usize, second: usize) -> Self {
        Self::DuplicateColumn {
            name: excerpt(name.as_bytes(), 40),
            first: first.min(second) + 1,
            second: first.max(second) + 1,
        }
    }
}

/// The columns of a struct's fields.
#[derive(Debug)]
pub(crate) struct Binding {
    /// The struct's names for its fields, aliases included.
    pub(crate) names: FieldNames,
    /// The fields that have a column, in declaration order.
    pub(crate) fields: Vec<BoundField>,
    /// One name for each of the struct's fields, if it can be deserialized from a sequence. That
    /// avoids matching names in every row.
    pub(crate) sequence: Option<Vec<&'static str>>,
}

#[derive(Debug)]
pub(crate) struct BoundField {
    pub(crate) name: &'static str,
    pub(crate) column: usize,
    /// Whether `column` is the first of several that are named `{name}.{member}`.
    pub(crate) is_nested: bool,
}

impl Binding {
    /// Returns `None` unless `shape` is a struct.
    pub(crate) fn new(shape: Shape, header: &[String]) -> Result<Option<Self>, BindError> {
        let Shape::Struct(StructShape { names, lookup, .. }) = shape else {
            return Ok(None);
        };
        let is_same_field = |first: &&str, second: &&str| {
            lookup.is_some_and(|lookup| lookup.find_field(first) == lookup.find_field(second))
        };
        let normalized: Vec<_> = header.iter().map(|name| normalize_name(name)).collect();
        let mut fields: Vec<BoundField> = Vec::new();
        let mut sequence = Vec::new();
        for aliases in names.chunk_by(is_same_field) {
            let mut bound: Option<BoundField> = None;
            for name in aliases {
                match (&bound, find_column(name, names, header, &normalized)?) {
                    (Some(first), Some(second)) if first.column != second.column => {
                        return Err(BindError::duplicate_column(
                            name,
                            first.column,
                            second.column,
                        ));
                    }
                    (None, Some(field))
                        if fields.iter().all(|other| other.column != field.column) =>
                    {
                        bound = Some(field);
                    }
                    _ => {}
                }
            }
            sequence.push(bound.as_ref().map_or(aliases[0], |field| field.name));
            fields.extend(bound);
        }
        let sequence = lookup.map(|_| sequence);
        Ok(Some(Self {
            names,
            fields,
            sequence,
        }))
    }

    /// Whether the struct takes a sequence, and every field has a column.
    pub(crate) fn is_complete(&self) -> bool {
        self.sequence.as_ref().map(Vec::len) == Some(self.fields.len())
    }
}

/// Finds the column of `name`: by exact match, else ignoring case, else by [`normalize_name`].
fn find_column(
    name: &'static str,
    all_names: FieldNames,
    header: &[String],
    normalized_header: &[String],
) -> Result<Option<BoundField>, BindError> {
    let normalized = normalize_name(name);
    let mut candidates: Vec<_> = (0..header.len())
        .filter(|&column| normalized_header[column] == normalized)
        .filter(|&column| header[column] == name || !all_names.contains(&&*header[column]))
        .map(|column| {
            let differs_beyond_case = header[column].to_lowercase() != name.to_lowercase();
            ((differs_beyond_case, header[column] != name), column)
        })
        .collect();
    candidates.sort_unstable();
    let column = match candidates[..] {
        [(rank, first), (second_rank, second), ..] if rank == second_rank => {
            return Err(BindError::duplicate_column(name, first, second));
        }
        [(_, column), ..] => Some(column),
        [] => header.iter().position(|column| is_member_of(column, name)),
    };
    let is_nested = candidates.is_empty();
    Ok(column.map(|column| BoundField {
        name,
        column,
        is_nested,
    }))
}

/// Removes letter case and word separators: `Unit Price`, `unitPrice` and `unit_price` are equal.
pub(crate) fn normalize_name(name: &str) -> String {
    let separators = ['_', ' ', '-', '\u{A0}', '\r', '\n'];
    let normalized = name.to_lowercase().replace(separators, "");
    if normalized.is_empty() {
        name.to_owned()
    } else {
        normalized
    }
}

/// Whether `column` is named `{field}.{member}`.
pub(crate) fn is_member_of(column: &str, field: &str) -> bool {
    let suffix = column.strip_prefix(field);
    suffix.is_some_and(|suffix| suffix.starts_with('.'))
}

/// Formats a list of names for an error message.
pub(crate) fn format_names(names: &[impl AsRef<str>]) -> String {
    let quoted = names.iter().map(|name| format!("`{}`", name.as_ref()));
    excerpt(Vec::from_iter(quoted).join(", ").as_bytes(), 300)
}

/// Returns the map key of each column. That is its name, unless the name in another case convention
/// selects a field of a struct that has a flattened field.
pub(crate) fn resolve_map_keys(shape: Shape, header: &[String]) -> Vec<String> {
    let mut keys = header.to_vec();
    let Shape::Map(Some(lookup)) = shape else {
        return keys;
    };
    let field_count = lookup.count_direct_fields();
    let find_field = |name: &str| lookup.find_field(name).filter(|&index| index < field_count);
    let mut bound_fields: Vec<_> = header.iter().filter_map(|name| find_field(name)).collect();
    for key in keys.iter_mut().filter(|key| find_field(key).is_none()) {
        let conversions = [
            str::to_snake_case,
            str::to_lower_camel_case,
            str::to_upper_camel_case,
            str::to_kebab_case,
            str::to_shouty_snake_case,
            normalize_name,
        ];
        let is_unbound =
            |name: &String| find_field(name).is_some_and(|index| !bound_fields.contains(&index));
        if let Some(name) = conversions
            .map(|convert| convert(key))
            .into_iter()
            .find(is_unbound)
        {
            bound_fields.extend(find_field(&name));
            *key = name;
        }
    }
    keys
}

/// Checks that `keys` has every unflattened field of a struct with a flattened field. serde would
/// read a missing `Option` as `None`, and exposes neither its name nor whether it has a default.
pub(crate) fn check_map_keys(shape: Shape, keys: &[impl AsRef<str>]) -> Result<(), BindError> {
    let Shape::Map(Some(lookup)) = shape else {
        return Ok(());
    };
    let bound_fields: Vec<_> = keys
        .iter()
        .map(|key| lookup.find_field(key.as_ref()))
        .collect();
    match (0..lookup.count_direct_fields()).find(|&index| !bound_fields.contains(&Some(index))) {
        Some(index) => Err(BindError::MissingFlattenSibling {
            field_number: index + 1,
            header: format_names(keys),
        }),
        None => Ok(()),
    }
}

/// A row from which [`visit_fields`] reads.
pub(crate) trait FieldReader<'r> {
    /// Reads the column of `binding.fields[index]`. `None` leaves the field to its default.
    fn read_field<T: DeserializeSeed<'r>>(
        &mut self,
        index: usize,
        seed: T,
    ) -> Result<Option<T::Value>, DecodeError>;
}

/// Passes a struct its fields in the order of `binding.sequence`.
///
/// From a map, serde reads a missing `Option` as `None`, which would hide a misspelt column. From a
/// sequence, only a field with a default may be missing.
pub(crate) fn visit_fields<'r, V: Visitor<'r>>(
    binding: &Binding,
    row: impl FieldReader<'r>,
    visitor: V,
) -> Result<V::Value, DecodeError> {
    let mut access = FieldSequence {
        names: binding.sequence.as_deref().unwrap_or_default(),
        fields: &binding.fields,
        next_index: 0,
        missing_name: None,
        row,
    };
    let result = visitor.visit_seq(&mut access);
    result.map_err(|error| match (error.cause(), access.missing_name) {
        (Cause::TooFewElements, Some(name)) => DecodeError::missing_field(name),
        _ => error,
    })
}

struct FieldSequence<'b, R> {
    /// The fields that have not been requested yet.
    names: &'b [&'static str],
    fields: &'b [BoundField],
    /// The index in `fields` of the next field that has a column.
    next_index: usize,
    /// The last field that was requested, if it has no column.
    missing_name: Option<&'static str>,
    row: R,
}

impl<'r, R: FieldReader<'r>> SeqAccess<'r> for FieldSequence<'_, R> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'r>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, DecodeError> {
        let name = self.names.split_off_first().copied();
        if name.is_none() || name != self.fields.get(self.next_index).map(|field| field.name) {
            self.missing_name = name;
            return Ok(None);
        }
        self.missing_name = None;
        self.next_index += 1;
        self.row.read_field(self.next_index - 1, seed)
    }
}

/// The longest header among the files that one source has read by position.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct PositionalHeader {
    pub(crate) path: String,
    pub(crate) names: Vec<String>,
}

impl PositionalHeader {
    /// Adds the header of the file at `path`. Fails if another file names a column differently.
    pub(crate) fn merge(&mut self, path: &str, names: &[String]) -> Result<()> {
        let differs = |(name, known): (&String, &String)| {
            name != known && normalize_name(name) != normalize_name(known)
        };
        if names.iter().zip(&self.names).any(differs) {
            let message = format!(
                "{path} has the columns {}, but {} has {}; a pair or tuple binds by position, \
                 so take the row as a struct, which binds by name",
                format_names(names),
                self.path,
                format_names(&self.names),
            );
            return Err(Error::new(ErrorKind::Input, message));
        }
        if names.len() > self.names.len() {
            self.path = path.into();
            self.names = names.into();
        }
        Ok(())
    }
}
