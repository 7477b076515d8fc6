//! Converts spooled values to Arrow arrays.
//!
//! Each array has its column's physical type. The logical type is only in the Parquet schema.

use std::sync::Arc;

use ::parquet::errors::{ParquetError, Result};
use arrow_array::builder::{
    BooleanBuilder, Float32Builder, Float64Builder, Int32Builder, Int64Builder, LargeBinaryBuilder,
};
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::{Field, FieldRef};

use super::schema::ColumnType;
use super::spool::{RowReader, Tag};
use crate::format::json::value_ser;
use crate::format::ser::{SerializeError, SerializeResult};
use crate::util::buffer::ByteBuf;

pub(super) enum ArrayBuilder {
    Bool(BooleanBuilder),
    Int32(Int32Builder),
    Int64(Int64Builder),
    Float(Float32Builder),
    Double(Float64Builder),
    Binary(LargeBinaryBuilder),
    /// The column, and a scratch buffer for the text of one value.
    Json(LargeBinaryBuilder, ByteBuf),
    /// The elements of a list or the keys and values of a map, and the length of each list or map.
    Repeated(Vec<ArrayBuilder>, Vec<usize>, NullBufferBuilder),
    Struct(Vec<ArrayBuilder>, NullBufferBuilder),
}

impl ArrayBuilder {
    pub(super) fn new(column_type: &ColumnType) -> Self {
        use ColumnType::{Repeated, Scalar, Struct, Unknown};
        let nulls = NullBufferBuilder::new(0);
        match column_type {
            Scalar(Tag::True) => Self::Bool(Default::default()),
            Scalar(Tag::I64 | Tag::U64) => Self::Int64(Default::default()),
            Scalar(Tag::F32) => Self::Float(Default::default()),
            Scalar(Tag::F64) => Self::Double(Default::default()),
            Scalar(Tag::Text | Tag::Bytes) => Self::Binary(Default::default()),
            Scalar(Tag::Json) => Self::Json(Default::default(), ByteBuf::default()),
            Scalar(_) | Unknown => Self::Int32(Default::default()),
            Repeated(_, types) => {
                Self::Repeated(types.iter().map(Self::new).collect(), Vec::new(), nulls)
            }
            Struct(_, types) => Self::Struct(types.iter().map(Self::new).collect(), nulls),
        }
    }

    /// Appends the next value of `row`, which the column's type must have observed.
    pub(super) fn append_value(&mut self, row: &mut RowReader<'_>) -> Result<()> {
        let tag = row.read_tag();
        match self {
            _ if matches!(tag, Tag::Null | Tag::Skipped) => self.append_null(),
            Self::Bool(array) => array.append_value(tag == Tag::True),
            // Parquet stores an unsigned integer as the signed one with the same bits.
            Self::Int32(array) => array.append_value(row.read_word() as i32),
            Self::Int64(array) => array.append_value(row.read_word() as i64),
            Self::Float(array) => array.append_value(f32::from_bits(row.read_word() as u32)),
            Self::Double(array) => array.append_value(f64::from_bits(row.read_word())),
            Self::Binary(array) => array.append_value(row.read_bytes()),
            Self::Json(array, text) => {
                write_json(tag, row, text).map_err(|error| ParquetError::External(error.into()))?;
                array.append_value(text.as_slice());
                text.reset();
            }
            Self::Struct(fields, nulls) => {
                for field in fields {
                    if tag == Tag::Struct {
                        row.read_field_name();
                    }
                    field.append_value(row)?;
                }
                row.consume_end();
                nulls.append_non_null();
            }
            Self::Repeated(members, lengths, nulls) => {
                let mut len = 0;
                while !row.consume_end() {
                    if tag == Tag::Map && row.peek_tag() == Tag::Null {
                        return Err(ParquetError::General("a map has a null key".into()));
                    }
                    for member in &mut *members {
                        member.append_value(row)?;
                    }
                    len += 1;
                }
                lengths.push(len);
                nulls.append_non_null();
            }
        }
        Ok(())
    }

    fn append_null(&mut self) {
        match self {
            Self::Bool(array) => array.append_null(),
            Self::Int32(array) => array.append_null(),
            Self::Int64(array) => array.append_null(),
            Self::Float(array) => array.append_null(),
            Self::Double(array) => array.append_null(),
            Self::Binary(array) | Self::Json(array, _) => array.append_null(),
            Self::Repeated(_, lengths, nulls) => {
                lengths.push(0);
                nulls.append_null();
            }
            Self::Struct(fields, nulls) => {
                fields.iter_mut().for_each(Self::append_null);
                nulls.append_null();
            }
        }
    }

    /// Returns the appended values with a field that describes them, and resets the builder.
    pub(super) fn finish(&mut self, is_nullable: bool) -> Result<(FieldRef, ArrayRef)> {
        let array: ArrayRef = match self {
            Self::Bool(array) => Arc::new(array.finish()),
            Self::Int32(array) => Arc::new(array.finish()),
            Self::Int64(array) => Arc::new(array.finish()),
            Self::Float(array) => Arc::new(array.finish()),
            Self::Double(array) => Arc::new(array.finish()),
            Self::Binary(array) | Self::Json(array, _) => Arc::new(array.finish()),
            Self::Struct(fields, nulls) => {
                let fields = fields.iter_mut().map(|field| field.finish(true));
                Arc::new(build_struct(fields, nulls.finish())?)
            }
            Self::Repeated(members, lengths, nulls) => {
                let offsets = OffsetBuffer::from_lengths(lengths.drain(..));
                let nulls = nulls.finish();
                if let [keys, values] = &mut members[..] {
                    let entries = build_struct([keys.finish(false), values.finish(true)], None)?;
                    let field = describe_array(&entries, false);
                    Arc::new(MapArray::try_new(field, offsets, entries, nulls, false)?)
                } else {
                    let (field, elements) = members[0].finish(true)?;
                    Arc::new(ListArray::try_new(field, offsets, elements, nulls)?)
                }
            }
        };
        Ok((describe_array(&array, is_nullable), array))
    }
}

/// The field is unnamed, because the Arrow writer matches arrays to Parquet columns by position.
fn describe_array(array: &dyn Array, is_nullable: bool) -> FieldRef {
    Arc::new(Field::new("", array.data_type().clone(), is_nullable))
}

fn build_struct(
    members: impl IntoIterator<Item = Result<(FieldRef, ArrayRef)>>,
    nulls: Option<NullBuffer>,
) -> Result<StructArray> {
    let (fields, arrays): (Vec<_>, Vec<_>) = members.into_iter().collect::<Result<_>>()?;
    Ok(StructArray::try_new(fields.into(), arrays, nulls)?)
}

/// Writes the value whose `tag` was just read as `serde_json` would have serialized the original.
fn write_json(tag: Tag, row: &mut RowReader<'_>, out: &mut ByteBuf) -> SerializeResult {
    match tag {
        Tag::Null | Tag::Skipped => value_ser::write(out, &()),
        Tag::False | Tag::True => value_ser::write(out, &(tag == Tag::True)),
        Tag::I8 | Tag::I16 | Tag::I32 | Tag::I64 => {
            value_ser::write(out, &(row.read_word() as i64))
        }
        Tag::U8 | Tag::U16 | Tag::U32 | Tag::U64 => value_ser::write(out, &row.read_word()),
        Tag::F32 => value_ser::write(out, &f32::from_bits(row.read_word() as u32)),
        Tag::F64 => value_ser::write(out, &f64::from_bits(row.read_word())),
        Tag::Text => value_ser::write(out, &String::from_utf8_lossy(row.read_bytes())),
        Tag::Bytes => value_ser::write(out, row.read_bytes()),
        Tag::Json => {
            out.extend(row.read_bytes());
            Ok(())
        }
        _ => write_json_members(row, out, !matches!(tag, Tag::List | Tag::Tuple)),
    }
}

fn write_json_members(
    row: &mut RowReader<'_>,
    out: &mut ByteBuf,
    has_keys: bool,
) -> SerializeResult {
    out.push(if has_keys { b'{' } else { b'[' });
    let first_member_start = out.len();
    while !row.consume_end() {
        let member_start = out.len();
        if member_start > first_member_start {
            out.push(b',');
        }
        if has_keys {
            let quote: &[u8] = match row.peek_tag() {
                Tag::Text => b"",
                Tag::False | Tag::True => b"\"",
                tag if (Tag::I8..=Tag::U64).contains(&tag) => b"\"",
                tag => {
                    return Err(SerializeError::new(format_args!(
                        "a JSON key cannot have the type {tag:?}"
                    )));
                }
            };
            out.extend(quote);
            write_json(row.read_tag(), row, out)?;
            out.extend(quote);
            out.push(b':');
        }
        match row.read_tag() {
            Tag::Skipped => out.truncate(member_start),
            tag => write_json(tag, row, out)?,
        }
    }
    out.push(if has_keys { b'}' } else { b']' });
    Ok(())
}
