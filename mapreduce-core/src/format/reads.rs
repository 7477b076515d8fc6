//! The kind of record that a mapper takes, derived from the type of its parameter.

use serde::Deserialize;

use super::document;
use super::probe::{self, ColumnTypes, FieldLookup, FieldNames, Request};

/// What a mapper takes from its input: lines, pairs, rows or whole files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reads(pub(crate) Shape);

/// The structure of a mapper's record type, which determines how a file is split and bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Lines,
    Bytes,
    Pairs(ColumnTypes),
    Struct(StructShape),
    Tuple(ColumnTypes),
    /// A row of any length.
    Sequence,
    /// A row with any column names: a map, a self-describing type, or a struct with a flattened
    /// field. Only the struct has a [`FieldLookup`].
    Map(Option<FieldLookup>),
    Document {
        text: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StructShape {
    /// The names of the fields, aliases included.
    pub(crate) names: FieldNames,
    /// `Some` if the struct also deserializes from one sequence element per field, as a derived
    /// implementation does.
    pub(crate) lookup: Option<FieldLookup>,
    pub(crate) column_types: ColumnTypes,
}

impl StructShape {
    /// The number of fields, which is less than that of `names` if there are aliases.
    pub(crate) fn field_count(self) -> usize {
        let last_index = self
            .lookup
            .and_then(|lookup| lookup.find_field(self.names.last()?));
        last_index.map_or(self.names.len(), |index| index + 1)
    }
}

impl Shape {
    /// Whether columns bind by name, and not by position.
    pub(crate) fn binds_by_name(self) -> bool {
        matches!(self, Self::Struct(_) | Self::Map(_))
    }

    pub(crate) fn column_types(self) -> ColumnTypes {
        match self {
            Self::Pairs(column_types)
            | Self::Tuple(column_types)
            | Self::Struct(StructShape { column_types, .. }) => column_types,
            _ => ColumnTypes::default(),
        }
    }
}

impl Reads {
    /// Lines of text.
    pub fn lines() -> Self {
        Self(Shape::Lines)
    }

    /// Lines of any bytes.
    pub fn bytes() -> Self {
        Self(Shape::Bytes)
    }

    /// A key and a value, for [`Record::parse_pair`](crate::Record::parse_pair).
    pub fn pairs() -> Self {
        Self(Shape::Pairs(ColumnTypes::default()))
    }

    /// [`pairs`](Self::pairs) of known types. If `K` or `V` is a struct, its field names identify
    /// the header of a CSV file.
    pub fn pairs_of<'r, K: Deserialize<'r>, V: Deserialize<'r>>() -> Self {
        Self(Shape::Pairs(ColumnTypes::of::<(K, V)>()))
    }

    /// What [`Record::parse`](crate::Record::parse) needs in order to return a `T`: lines for a
    /// string, bytes or a number; rows for a struct, tuple, sequence or map; files for a
    /// [`Document`](crate::Document).
    pub fn of<'r, T: Deserialize<'r>>() -> Self {
        Self(match probe::get_request::<T>() {
            Request::Bytes => Shape::Bytes,
            Request::Sequence => Shape::Sequence,
            Request::Tuple(document::TEXT_TYPE_NAME) => Shape::Document { text: true },
            Request::Tuple(document::BYTES_TYPE_NAME) => Shape::Document { text: false },
            Request::Tuple(_) => Shape::Tuple(ColumnTypes::of::<T>()),
            Request::Map => Shape::Map(FieldLookup::of_flattened::<T>()),
            Request::Struct(names, accepts_sequence) => Shape::Struct(StructShape {
                names,
                lookup: FieldLookup::of_struct::<T>(names).filter(|_| accepts_sequence),
                column_types: ColumnTypes::of::<T>(),
            }),
            _ => Shape::Lines,
        })
    }

    pub(crate) fn shape(&self) -> Shape {
        self.0
    }
}
