//! Typed columns: Arrow arrays that are downcast once per batch, so that reading a cell is indexing.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, BinaryViewArray, FixedSizeBinaryArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Fields};

#[derive(Default)]
pub(crate) struct ColumnBatch {
    pub(crate) columns: Vec<Column>,
    /// The indices in their file of the rows that `columns` hold.
    pub(crate) rows: Range<u64>,
    /// Holds text that is created while deserializing, so that records can borrow it.
    pub(crate) arena: bumpalo::Bump,
}

/// One column of a batch, or the members of a nested column.
pub(crate) struct Column {
    pub(crate) values: ColumnValues,
    /// `Physical` for a nested column.
    pub(crate) logical_type: LogicalType,
    nulls: Option<NullBuffer>,
}

/// The values of a [`Column`], in their physical type. The value of a null cell is arbitrary.
pub(crate) enum ColumnValues {
    Bool(BooleanBuffer),
    Int32(ScalarBuffer<i32>),
    Int64(ScalarBuffer<i64>),
    Float(ScalarBuffer<f32>),
    Double(ScalarBuffer<f64>),
    /// Views into the decompressed pages, so that no string is copied.
    Binary(BinaryViewArray),
    FixedBinary(FixedSizeBinaryArray),
    List(MemberOffsets, Box<Column>),
    /// The keys and the values.
    Map(MemberOffsets, Box<[Column; 2]>),
    Struct(Fields, Vec<Column>),
}

/// How the physical values of a column are interpreted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LogicalType {
    /// As they are: booleans, signed integers, floats or bytes.
    Physical,
    Unsigned,
    Text,
    Json,
    Uuid,
    Decimal {
        scale: u8,
    },
    Temporal(TemporalType),
}

/// What a temporal value counts. The field is the unit, as a number of decimal digits of a second.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TemporalType {
    /// Days since 1970.
    Date,
    /// Units since midnight.
    Time(u8),
    /// Units since 1970, with no time zone.
    LocalTimestamp(u8),
    /// Units since 1970 in UTC.
    UtcTimestamp(u8),
}

/// Where each list or map starts in the columns of its members.
pub(crate) struct MemberOffsets(OffsetBuffer<i32>);

impl MemberOffsets {
    #[inline]
    pub(crate) fn member_range(&self, index: usize) -> Range<usize> {
        self.0[index] as usize..self.0[index + 1] as usize
    }
}

impl Column {
    /// Takes the logical type of each leaf from `leaf_types`, in depth-first order.
    ///
    /// Returns `None` if `array` has fewer than `min_len` values or an unexpected type, either of
    /// which means corrupt input.
    pub(crate) fn new(
        array: &dyn Array,
        min_len: usize,
        leaf_types: &mut dyn Iterator<Item = LogicalType>,
    ) -> Option<Self> {
        use ColumnValues as Values;
        let values = match array.data_type() {
            _ if array.len() < min_len => return None,
            DataType::Boolean => Values::Bool(array.as_boolean().values().clone()),
            DataType::Int32 => Values::Int32(array.as_primitive::<Int32Type>().values().clone()),
            DataType::Int64 => Values::Int64(array.as_primitive::<Int64Type>().values().clone()),
            DataType::Float32 => {
                Values::Float(array.as_primitive::<Float32Type>().values().clone())
            }
            DataType::Float64 => {
                Values::Double(array.as_primitive::<Float64Type>().values().clone())
            }
            DataType::BinaryView => Values::Binary(array.as_binary_view().clone()),
            DataType::FixedSizeBinary(_) => {
                Values::FixedBinary(array.as_fixed_size_binary().clone())
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                let element_count = list.offsets()[list.len()] as usize;
                let elements = Self::new(list.values(), element_count, leaf_types)?;
                Values::List(MemberOffsets(list.offsets().clone()), elements.into())
            }
            DataType::Map(..) => {
                let map = array.as_map();
                let entry_count = map.offsets()[map.len()] as usize;
                let keys = Self::new(map.keys(), entry_count, leaf_types)?;
                let values = Self::new(map.values(), entry_count, leaf_types)?;
                Values::Map(MemberOffsets(map.offsets().clone()), [keys, values].into())
            }
            DataType::Struct(fields) => {
                let members = array.as_struct().columns().iter();
                let members = members.map(|member| Self::new(member, min_len, leaf_types));
                Values::Struct(fields.clone(), members.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        let logical_type = if array.data_type().is_nested() {
            LogicalType::Physical
        } else {
            leaf_types.next()?
        };
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        Some(Self {
            values,
            logical_type,
            nulls: nulls.cloned(),
        })
    }

    #[inline(always)]
    pub(crate) fn is_null(&self, index: usize) -> bool {
        self.nulls
            .as_ref()
            .is_some_and(|nulls| nulls.is_null(index))
    }
}
