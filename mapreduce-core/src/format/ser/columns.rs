//! The names of a row's columns.
//!
//! serde reveals field names only through a value, and the next value of an untagged enum may have
//! others. So each row gets a cheap [`Signature`] as it is written, and the names are collected once
//! for each signature.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;

use super::flatten;
use super::flatten::{CellWriter, PathSegment};
use super::{SerializeError, SerializeResult};
use crate::error::{Error, ErrorKind, Result};

/// The names that a job gives to the unnamed columns of its rows, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ColumnNames(Arc<[String]>);

impl ColumnNames {
    /// Fails if a name is a duplicate, or would need quotes in a CSV header.
    pub(crate) fn new(names: Vec<String>) -> Result<Self> {
        for name in &names {
            let reason = if name.is_empty() || name.trim() != name {
                "is empty, or starts or ends with white space"
            } else if name.contains(|char: char| char.is_control() || ",\"".contains(char)) {
                "contains a comma, a quote or a control character"
            } else if is_duplicate(name, &names) {
                "is a duplicate, ignoring letter case"
            } else {
                continue;
            };
            let message = format!("the name {name:?} in `columns` {reason}");
            return Err(Error::new(ErrorKind::Usage, message));
        }
        Ok(Self(names.into()))
    }

    /// The columns of an output with no rows, whose other columns are unknown.
    pub(crate) fn to_columns(&self) -> Option<Arc<Columns>> {
        (!self.0.is_empty()).then(|| Arc::new(Columns::new(self.0.to_vec())))
    }

    /// Replaces the first of the `names` at `unnamed_indices`.
    fn apply(&self, names: &mut [String], unnamed_indices: &[usize]) -> SerializeResult {
        if self.0.len() > unnamed_indices.len() {
            let unnamed = Vec::from_iter(unnamed_indices.iter().map(|&index| &names[index]));
            return Err(SerializeError::new(format_args!(
                "`columns` has the names {:?}, but the row's unnamed columns are only {unnamed:?}; \
                 a struct's fields keep their own names",
                self.0
            )));
        }
        for (&index, name) in unnamed_indices.iter().zip(&*self.0) {
            names[index].clone_from(name);
        }
        match self.0.iter().find(|name| is_duplicate(name, names)) {
            Some(name) => Err(SerializeError::new(format_args!(
                "the name {name:?} in `columns` is a duplicate among the row's columns {names:?}"
            ))),
            None => Ok(()),
        }
    }
}

/// Whether `name` occurs more than once in `names`, ignoring letter case.
fn is_duplicate(name: &str, names: &[String]) -> bool {
    let is_equal = |other: &&String| other.to_lowercase() == name.to_lowercase();
    names.iter().filter(is_equal).count() > 1
}

/// Column names that are distinct, ignoring letter case.
#[derive(Default)]
pub(crate) struct Columns {
    names: Vec<String>,
    /// `names` joined with commas.
    pub(crate) joined_names: String,
    /// `,"name":` for each name.
    json_members: Vec<String>,
}

impl Columns {
    fn new(requested_names: Vec<String>) -> Self {
        let lower_case_names: HashSet<_> = requested_names
            .iter()
            .map(|name| name.to_lowercase())
            .collect();
        let mut seen = HashSet::new();
        let make_distinct = |name: String| {
            if seen.insert(name.to_lowercase()) {
                return name;
            }
            let is_free = |candidate: &String| {
                !lower_case_names.contains(&candidate.to_lowercase())
                    && seen.insert(candidate.to_lowercase())
            };
            let mut numbered = (2..usize::MAX).map(|number| format!("{name}_{number}"));
            numbered
                .find(is_free)
                .expect("there are more numbers than columns")
        };
        let names: Vec<_> = requested_names.into_iter().map(make_distinct).collect();
        let to_member = |name: &String| format!(",{}:", serde_json::Value::from(name.as_str()));
        Self {
            joined_names: names.join(","),
            json_members: names.iter().map(to_member).collect(),
            names,
        }
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    #[inline]
    pub(crate) fn json_member(&self, index: usize) -> &[u8] {
        self.json_members.get(index).map_or(b",", String::as_bytes)
    }

    /// Fails unless `other` has the same names.
    pub(crate) fn check_same(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) || self.names == other.names {
            return Ok(());
        }
        let message = format!(
            "a record has the columns {:?} where earlier ones have {:?}; \
             `--output-format jsonl` can hold both",
            other.names, self.names
        );
        Err(Error::new(ErrorKind::Output, message))
    }
}

/// A hash of the path to each cell of a row. Field names are hashed by address, so equal names may
/// give different signatures.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Signature(u64);

impl Signature {
    #[inline(always)]
    pub(crate) fn enter(&mut self, segment: PathSegment) {
        match segment {
            PathSegment::Key | PathSegment::Value => self.mix(1),
            PathSegment::Element => self.mix(2),
            PathSegment::Field(name) => self.mix(name.as_ptr() as u64 ^ (name.len() as u64) << 48),
        }
    }

    #[inline(always)]
    pub(crate) fn cell(&mut self) {
        self.mix(3);
    }

    #[inline(always)]
    pub(crate) fn leave(&mut self) {
        self.mix(4);
    }

    #[inline(always)]
    fn mix(&mut self, word: u64) {
        self.0 = (self.0.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
}

/// Caches the [`Columns`] of each [`Signature`] that one writer has seen.
#[derive(Default)]
pub(crate) struct ColumnCache {
    column_names: ColumnNames,
    signature: Signature,
    current: Arc<Columns>,
    entries: HashMap<Signature, Arc<Columns>>,
}

impl ColumnCache {
    pub(crate) fn new(column_names: ColumnNames) -> Self {
        Self {
            column_names,
            ..Self::default()
        }
    }

    /// The columns of the last row.
    #[inline]
    pub(crate) fn current(&self) -> &Arc<Columns> {
        &self.current
    }

    /// Makes this record's columns the current ones, and returns whether they changed.
    #[inline]
    pub(crate) fn select<const FLATTENS_FIELDS: bool>(
        &mut self,
        signature: Signature,
        key: &impl Serialize,
        value: &impl Serialize,
    ) -> SerializeResult<bool> {
        if signature == self.signature {
            return Ok(false);
        }
        self.switch(signature, &|column_names| {
            let mut collector = ColumnNameCollector::<FLATTENS_FIELDS>::default();
            flatten::write_record(&mut collector, key, value)?;
            column_names.apply(&mut collector.names, &collector.unnamed_indices)?;
            Ok(collector.names)
        })?;
        Ok(true)
    }

    #[cold]
    fn switch(
        &mut self,
        signature: Signature,
        collect_names: &dyn Fn(&ColumnNames) -> SerializeResult<Vec<String>>,
    ) -> SerializeResult {
        // Skipped and untagged fields can produce an unbounded number of signatures.
        const MAX_ENTRIES: usize = 256;
        if !self.entries.contains_key(&signature) {
            if self.entries.len() == MAX_ENTRIES {
                self.entries.clear();
            }
            let columns = Columns::new(collect_names(&self.column_names)?);
            self.entries.insert(signature, Arc::new(columns));
        }
        self.signature = signature;
        self.current = Arc::clone(&self.entries[&signature]);
        Ok(())
    }
}

#[derive(Default)]
struct ColumnNameCollector<const FLATTENS_FIELDS: bool> {
    /// The path to the current cell, with the one-based index of each segment among its siblings.
    path: Vec<(PathSegment, usize)>,
    /// The index of the segment that was left last; 0 after entering one.
    previous_index: usize,
    /// The number of columns so far in the key, or in the value.
    column_count: usize,
    names: Vec<String>,
    /// The indices in `names` of the columns that are in no struct's field.
    unnamed_indices: Vec<usize>,
}

impl<const FLATTENS_FIELDS: bool> CellWriter for ColumnNameCollector<FLATTENS_FIELDS> {
    const FLATTENS_FIELDS: bool = FLATTENS_FIELDS;

    fn write_none(&mut self) -> SerializeResult {
        self.column_count += 1;
        let field_path =
            (self.path.iter()).skip_while(|(segment, _)| !matches!(segment, PathSegment::Field(_)));
        let segments = field_path.map(|(segment, index)| match segment {
            PathSegment::Field(name) => (*name).to_owned(),
            _ => index.to_string(),
        });
        let segments: Vec<_> = segments.collect();
        let prefix = match self.path[0].0 {
            PathSegment::Key => "key",
            _ => "value",
        };
        if segments.is_empty() {
            self.unnamed_indices.push(self.names.len());
        }
        self.names.push(match (segments.len(), self.path.len()) {
            (0, 1) => prefix.to_owned(),
            (0, _) => format!("{prefix}_{}", self.column_count),
            _ => segments.join("."),
        });
        Ok(())
    }

    fn write_nested<T: Serialize + ?Sized>(&mut self, _: &T) -> SerializeResult {
        self.write_none()
    }

    fn enter(&mut self, segment: PathSegment) {
        if self.path.is_empty() {
            self.column_count = 0;
        }
        self.path
            .push((segment, std::mem::take(&mut self.previous_index) + 1));
    }

    fn leave(&mut self) {
        self.previous_index = self.path.pop().map_or(0, |(_, index)| index);
    }
}
