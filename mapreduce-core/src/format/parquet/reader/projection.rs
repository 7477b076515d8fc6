//! The columns of a file that a mapper reads, and the schema that they are decoded with.
//!
//! The Arrow reader gets a schema with only these columns, and without the annotations of its
//! leaves. It then decodes physical values, which the deserializer interprets cell by cell. Arrow's
//! own conversions would wrap an `INT96` timestamp after the year 2262, drop the months of an
//! `INTERVAL`, and fail a whole file for one string that is not UTF-8.

use std::sync::Arc;

use ::parquet::arrow::{
    FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema,
};
use ::parquet::basic::{self, ConvertedType, TimeUnit, Type as PhysicalType};
use ::parquet::errors::Result;
use ::parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type, TypePtr};
use arrow_schema::{DataType, FieldRef};

use crate::batch::columns::{LogicalType, TemporalType};

pub(super) struct Projection {
    /// The index in the file of each projected leaf column.
    pub(super) leaf_indices: Vec<usize>,
    /// The type of each of `leaf_indices`.
    pub(super) leaf_types: Vec<LogicalType>,
    pub(super) field_levels: FieldLevels,
}

impl Projection {
    /// Selects the top-level columns at `column_indices`, in that order.
    pub(super) fn new(schema: &SchemaDescriptor, column_indices: &[usize]) -> Result<Self> {
        let file_fields = schema.root_schema().get_fields();
        let mut fields = Vec::new();
        let mut leaf_indices = Vec::new();
        let mut leaf_types = Vec::new();
        for &index in column_indices {
            fields.push(to_physical_field(&file_fields[index])?);
            let is_in_column = |leaf: &usize| schema.get_column_root_idx(*leaf) == index;
            for leaf in (0..schema.num_columns()).filter(is_in_column) {
                leaf_indices.push(leaf);
                leaf_types.push(get_logical_type(&schema.column(leaf))?);
            }
        }
        let root = Type::group_type_builder("schema").with_fields(fields);
        let projected = SchemaDescriptor::new(Arc::new(root.build()?));
        let arrow_schema = parquet_to_arrow_schema(&projected, None)?;
        let type_hints = arrow_schema.fields().iter().map(use_binary_views).collect();
        let mask = ProjectionMask::all();
        Ok(Self {
            field_levels: parquet_to_arrow_field_levels(&projected, mask, Some(&type_hints))?,
            leaf_types,
            leaf_indices,
        })
    }
}

/// Removes the annotations of the leaves. `INT96` becomes 12 bytes, which have the same encoding.
fn to_physical_field(field: &TypePtr) -> Result<TypePtr> {
    let field = match &**field {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields
                .iter()
                .map(to_physical_field)
                .collect::<Result<_>>()?,
        },
        Type::PrimitiveType {
            basic_info,
            physical_type,
            type_length,
            ..
        } => {
            let (physical_type, length) = match physical_type {
                PhysicalType::INT96 => (PhysicalType::FIXED_LEN_BYTE_ARRAY, 12),
                _ => (*physical_type, *type_length),
            };
            let builder = Type::primitive_type_builder(basic_info.name(), physical_type);
            builder
                .with_repetition(basic_info.repetition())
                .with_length(length)
                .build()?
        }
    };
    Ok(field.into())
}

fn use_binary_views(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Binary => DataType::BinaryView,
        DataType::List(element) => DataType::List(use_binary_views(element)),
        DataType::Map(entries, is_sorted) => DataType::Map(use_binary_views(entries), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(use_binary_views).collect()),
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

fn get_logical_type(leaf: &ColumnDescriptor) -> Result<LogicalType> {
    use ConvertedType as Legacy;
    use LogicalType::Temporal;
    use TemporalType::{Date, LocalTimestamp, Time, UtcTimestamp};
    let to_digits = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 3,
        TimeUnit::MICROS => 6,
        TimeUnit::NANOS => 9,
    };
    // Current writers also write the legacy annotation, wherever it is equivalent.
    Ok(match (leaf.logical_type_ref(), leaf.converted_type()) {
        // The timestamp type of Hive, Impala and Spark.
        _ if leaf.physical_type() == PhysicalType::INT96 => Temporal(UtcTimestamp(9)),
        (Some(basic::LogicalType::Timestamp(timestamp)), _) => {
            if timestamp.is_adjusted_to_u_t_c {
                Temporal(UtcTimestamp(to_digits(&timestamp.unit)))
            } else {
                Temporal(LocalTimestamp(to_digits(&timestamp.unit)))
            }
        }
        (Some(basic::LogicalType::Time(time)), _) => Temporal(Time(to_digits(&time.unit))),
        (Some(basic::LogicalType::Uuid), _) => LogicalType::Uuid,
        (_, Legacy::TIMESTAMP_MILLIS) => Temporal(UtcTimestamp(3)),
        (_, Legacy::TIMESTAMP_MICROS) => Temporal(UtcTimestamp(6)),
        (_, Legacy::TIME_MILLIS) => Temporal(Time(3)),
        (_, Legacy::TIME_MICROS) => Temporal(Time(6)),
        (_, Legacy::DATE) => Temporal(Date),
        (_, Legacy::DECIMAL) => LogicalType::Decimal {
            scale: leaf.type_scale().try_into()?,
        },
        (_, Legacy::UINT_8 | Legacy::UINT_16 | Legacy::UINT_32 | Legacy::UINT_64) => {
            LogicalType::Unsigned
        }
        (_, Legacy::UTF8 | Legacy::ENUM) => LogicalType::Text,
        (_, Legacy::JSON) => LogicalType::Json,
        _ => LogicalType::Physical,
    })
}
