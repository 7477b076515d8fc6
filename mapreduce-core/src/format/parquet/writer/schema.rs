//! Schema inference: the type of each column, from the values that were written to it.
//!
//! Merging types is commutative and associative, so the schema does not depend on which worker
//! observed which rows.

use ::parquet::basic::{LogicalType, Repetition, Type as PhysicalType};
use ::parquet::errors::Result;
use ::parquet::schema::types::{Type, TypePtr};

use super::spool::{RowReader, Tag};

#[derive(Clone)]
pub(super) enum ColumnType {
    /// Every value so far was null.
    Unknown,
    /// Every value has this tag. `True` stands for both booleans.
    Scalar(Tag),
    /// A `List` with the type of its elements, or a `Map` with the types of its keys and values.
    Repeated(Tag, Vec<ColumnType>),
    /// The field names and types. A tuple has no names; its fields are written as `1`, `2` and so on.
    Struct(Vec<String>, Vec<ColumnType>),
}

/// The type of values that have no single Parquet type, such as an enum with data.
const JSON: ColumnType = ColumnType::Scalar(Tag::Json);

impl ColumnType {
    /// Consumes the next value of `row`, and widens the type to hold it.
    #[inline]
    pub(super) fn observe_value(&mut self, row: &mut RowReader<'_>) {
        let tag = match row.peek_tag() {
            Tag::Null | Tag::Skipped => return row.skip_value(),
            Tag::False => Tag::True,
            tag if !tag.is_compound() => tag,
            _ if let Some(remainder) = self.observe_members(*row) => return *row = remainder,
            _ => Tag::Json,
        };
        row.skip_value();
        if !matches!(self, Self::Scalar(current) if *current == tag) {
            self.merge(Self::Scalar(tag));
        }
    }

    /// Observes the members of the next value, and returns the rest of `row`. Returns `None` if the
    /// value's structure differs from this type's.
    fn observe_members<'a>(&mut self, mut row: RowReader<'a>) -> Option<RowReader<'a>> {
        let tag = row.read_tag();
        if let Self::Unknown = self {
            *self = Self::with_unknown_members(tag, row);
        }
        match self {
            Self::Repeated(own_tag, member_types) if *own_tag == tag => {
                while !row.consume_end() {
                    for member_type in &mut *member_types {
                        member_type.observe_value(&mut row);
                    }
                }
                Some(row)
            }
            Self::Struct(names, types)
                if tag
                    == if names.is_empty() {
                        Tag::Tuple
                    } else {
                        Tag::Struct
                    } =>
            {
                for (index, field_type) in types.iter_mut().enumerate() {
                    let name = names.get(index).map(String::as_bytes);
                    if row.consume_end() || name.is_some_and(|name| row.read_field_name() != name) {
                        return None;
                    }
                    field_type.observe_value(&mut row);
                }
                row.consume_end().then_some(row)
            }
            _ => None,
        }
    }

    /// The type of a compound value with `tag` and `members`, with `Unknown` for each member.
    fn with_unknown_members(tag: Tag, mut members: RowReader<'_>) -> Self {
        let mut names = Vec::new();
        let mut types = Vec::new();
        while matches!(tag, Tag::Tuple | Tag::Struct) && !members.consume_end() {
            if tag == Tag::Struct {
                names.push(String::from_utf8_lossy(members.read_field_name()).into());
            }
            members.skip_value();
            types.push(Self::Unknown);
        }
        match tag {
            Tag::List => Self::Repeated(tag, vec![Self::Unknown]),
            Tag::Map => Self::Repeated(tag, vec![Self::Unknown; 2]),
            // Parquet does not allow a group without fields.
            _ if types.is_empty() => JSON,
            _ => Self::Struct(names, types),
        }
    }

    pub(super) fn contains_repeated(&self) -> bool {
        match self {
            Self::Struct(_, types) => types.iter().any(Self::contains_repeated),
            _ => matches!(self, Self::Repeated(..)),
        }
    }

    fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (_, Self::Unknown) => {}
            (Self::Unknown, other) => *self = other,
            (Self::Scalar(current), Self::Scalar(other)) if *current == other => {}
            (Self::Repeated(tag, types), Self::Repeated(other_tag, others))
                if *tag == other_tag =>
            {
                merge_types(types, others);
            }
            (Self::Struct(names, types), Self::Struct(other_names, other_types))
                if *names == other_names && types.len() == other_types.len() =>
            {
                merge_types(types, other_types);
            }
            _ => *self = JSON,
        }
    }

    /// The Parquet field of this type. As in a SQL table, everything but a map key is nullable.
    pub(super) fn to_field(&self, name: &str, repetition: Repetition) -> Result<TypePtr> {
        let build_group = |name, repetition, logical_type, fields| {
            let builder = Type::group_type_builder(name).with_repetition(repetition);
            let builder = builder.with_logical_type(logical_type).with_fields(fields);
            builder.build().map(TypePtr::new)
        };
        let integer = |bits, is_signed| {
            let physical_type = if bits == 64 {
                PhysicalType::INT64
            } else {
                PhysicalType::INT32
            };
            (physical_type, Some(LogicalType::integer(bits, is_signed)))
        };
        let (physical_type, logical_type) = match self {
            Self::Unknown => (PhysicalType::INT32, Some(LogicalType::Unknown)),
            Self::Scalar(Tag::True) => (PhysicalType::BOOLEAN, None),
            Self::Scalar(Tag::I8) => integer(8, true),
            Self::Scalar(Tag::I16) => integer(16, true),
            Self::Scalar(Tag::I32) => integer(32, true),
            Self::Scalar(Tag::I64) => integer(64, true),
            Self::Scalar(Tag::U8) => integer(8, false),
            Self::Scalar(Tag::U16) => integer(16, false),
            Self::Scalar(Tag::U32) => integer(32, false),
            Self::Scalar(Tag::U64) => integer(64, false),
            Self::Scalar(Tag::F32) => (PhysicalType::FLOAT, None),
            Self::Scalar(Tag::F64) => (PhysicalType::DOUBLE, None),
            Self::Scalar(Tag::Text) => (PhysicalType::BYTE_ARRAY, Some(LogicalType::String)),
            Self::Scalar(Tag::Bytes) => (PhysicalType::BYTE_ARRAY, None),
            Self::Scalar(_) => (PhysicalType::BYTE_ARRAY, Some(LogicalType::Json)),
            Self::Repeated(Tag::List, types) => {
                let element = types[0].to_field("element", Repetition::OPTIONAL)?;
                let list = build_group("list", Repetition::REPEATED, None, vec![element])?;
                return build_group(name, repetition, Some(LogicalType::List), vec![list]);
            }
            Self::Repeated(_, types) => {
                let key = types[0].to_field("key", Repetition::REQUIRED)?;
                let value = types[1].to_field("value", Repetition::OPTIONAL)?;
                let map = build_group("key_value", Repetition::REPEATED, None, vec![key, value])?;
                return build_group(name, repetition, Some(LogicalType::Map), vec![map]);
            }
            Self::Struct(names, types) => {
                return build_group(name, repetition, None, to_fields(names, types)?);
            }
        };
        let builder = Type::primitive_type_builder(name, physical_type).with_repetition(repetition);
        Ok(builder.with_logical_type(logical_type).build()?.into())
    }
}

/// A nullable field for each of `types`. Those without a name are numbered from 1.
pub(super) fn to_fields(names: &[String], types: &[ColumnType]) -> Result<Vec<TypePtr>> {
    let to_field = |(index, field_type): (usize, &ColumnType)| {
        let number = (index + 1).to_string();
        field_type.to_field(names.get(index).unwrap_or(&number), Repetition::OPTIONAL)
    };
    types.iter().enumerate().map(to_field).collect()
}

/// Merges each of `others` into the type at the same index.
pub(super) fn merge_types(types: &mut [ColumnType], others: Vec<ColumnType>) {
    for (column_type, other) in types.iter_mut().zip(others) {
        column_type.merge(other);
    }
}
