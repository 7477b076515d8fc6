//! Finds the cells of a record: tuples and structs are flattened, and any other value is one cell.
//!
//! serde announces a sequence only from inside the value's `serialize`, but a format needs the
//! complete value in order to write it as JSON. The traversal therefore returns
//! [`Interrupt::Nested`] to [`write_value`], which still has the value.

use std::any::TypeId;
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;

use serde::ser::{self, Impossible, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Integer, Name, SerializeError, SerializeResult};
use crate::combine::mean::EMPTY_MEAN;

macro_rules! scalar_defaults {
    ($($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(&mut self, value: $type) -> SerializeResult {
            self.write_nested(&value)
        }
    )*};
}

/// Encodes the cells of one row in a format. By default a scalar is written as a nested value is.
pub(crate) trait CellWriter {
    /// Whether a tuple or struct in a named field is flattened too.
    const FLATTENS_FIELDS: bool;
    /// Whether every cell is JSON, which has no NaN.
    const IS_JSON: bool = false;

    scalar_defaults! {
        write_text(&str) write_bytes(&[u8]) write_bool(bool) write_integer(impl Integer)
        write_float(impl zmij::Float + Into<f64> + Serialize)
    }
    fn write_none(&mut self) -> SerializeResult;
    /// Fails if the format cannot distinguish `Some` of an empty string from `None`.
    fn check_some_empty(&mut self) -> SerializeResult {
        Ok(())
    }
    /// A field that `skip_serializing_if` left out.
    fn write_skipped(&mut self) -> SerializeResult {
        self.write_none()
    }
    /// A sequence, a map, a variant with data, or a `Some` of a tuple or struct.
    fn write_nested<T: Serialize + ?Sized>(&mut self, value: &T) -> SerializeResult;

    /// Called when the traversal enters the key, the value, a field or an element.
    #[inline(always)]
    fn enter(&mut self, _: PathSegment) {}
    #[inline(always)]
    fn leave(&mut self) {}
}

#[derive(Clone, Copy)]
pub(crate) enum PathSegment {
    Key,
    Value,
    Field(&'static str),
    Element,
}

/// Passes each cell of a record to `writer`.
#[inline(always)]
pub(crate) fn write_record<K: Serialize, V: Serialize>(
    writer: &mut impl CellWriter,
    key: &K,
    value: &V,
) -> SerializeResult {
    write_value(writer, PathSegment::Key, key)?;
    write_value(writer, PathSegment::Value, value)
}

#[inline(always)]
fn write_value<C: CellWriter, T: Serialize + ?Sized>(
    writer: &mut C,
    segment: PathSegment,
    value: &T,
) -> SerializeResult {
    writer.enter(segment);
    if is_json(value) || (!C::FLATTENS_FIELDS && matches!(segment, PathSegment::Field(_))) {
        writer.write_nested(value)?;
    } else {
        let flattener = Flattener {
            writer: &mut *writer,
            is_in_some: false,
        };
        match value.serialize(flattener) {
            Ok(()) => {}
            Err(Interrupt::Nested) => writer.write_nested(value)?,
            Err(Interrupt::Failed(error)) => return Err(error),
        }
    }
    writer.leave();
    Ok(())
}

/// Whether `value` is a `serde_json` value, or a pointer to one. Such a value is always one cell of
/// JSON, although its `Serialize` impl presents it as `()`, a number or a string.
#[inline(always)]
pub(crate) fn is_json<T: ?Sized>(_value: &T) -> bool {
    #[inline]
    fn is_or_references<T: ?Sized + 'static>(id: TypeId) -> bool {
        id == TypeId::of::<T>()
            || id == TypeId::of::<&T>()
            || id == TypeId::of::<&&T>()
            || id == TypeId::of::<&mut T>()
    }
    // Inlined, the comparisons fold to a constant. In a debug build they would only add code.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_json_type(id: TypeId) -> bool {
        is_or_references::<Value>(id)
            || is_or_references::<Box<Value>>(id)
            || is_or_references::<Arc<Value>>(id)
            || is_or_references::<Rc<Value>>(id)
            || is_or_references::<RawValue>(id)
            || is_or_references::<Box<RawValue>>(id)
    }
    is_json_type(typeid::of::<T>())
}

/// The reason why [`Flattener`] returned early.
#[derive(Debug, thiserror::Error)]
enum Interrupt {
    /// Nothing of this value has been written, and it must go to [`CellWriter::write_nested`].
    #[error("a nested value")]
    Nested,
    #[error(transparent)]
    Failed(#[from] SerializeError),
}

impl ser::Error for Interrupt {
    fn custom<T: Display>(message: T) -> Self {
        Self::Failed(SerializeError::new(message))
    }
}

struct Flattener<'a, C> {
    writer: &'a mut C,
    /// Whether the value is inside a `Some`, which must occupy one cell, as `None` does.
    is_in_some: bool,
}

type FlattenResult<T = ()> = Result<T, Interrupt>;

impl<C> Flattener<'_, C> {
    #[inline(always)]
    fn begin_compound(self) -> FlattenResult<Self> {
        if self.is_in_some {
            return Err(Interrupt::Nested);
        }
        Ok(self)
    }
}

macro_rules! scalar_methods {
    ($($cell:ident: $($method:ident($type:ty))*;)*) => {$($(
        #[inline(always)]
        fn $method(self, value: $type) -> FlattenResult {
            self.writer.$cell(value).map_err(Interrupt::Failed)
        }
    )*)*};
}

macro_rules! nested_methods {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> FlattenResult<Impossible<(), Interrupt>> {
            Err(Interrupt::Nested)
        }
    )*};
}

impl<C: CellWriter> Serializer for Flattener<'_, C> {
    type Ok = ();
    type Error = Interrupt;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeStruct = Self;
    type SerializeSeq = Impossible<(), Interrupt>;
    type SerializeMap = Impossible<(), Interrupt>;
    type SerializeTupleVariant = Impossible<(), Interrupt>;
    type SerializeStructVariant = Impossible<(), Interrupt>;

    scalar_methods! {
        write_bool: serialize_bool(bool);
        write_integer: serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64);
        write_integer: serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64);
        write_integer: serialize_i128(i128) serialize_u128(u128);
        write_float: serialize_f32(f32) serialize_f64(f64);
    }

    #[inline(always)]
    fn serialize_str(self, value: &str) -> FlattenResult {
        if self.is_in_some && value.is_empty() {
            self.writer.check_some_empty()?;
        }
        Ok(self.writer.write_text(value)?)
    }

    #[inline(always)]
    fn serialize_bytes(self, value: &[u8]) -> FlattenResult {
        if self.is_in_some && value.is_empty() {
            self.writer.check_some_empty()?;
        }
        Ok(self.writer.write_bytes(value)?)
    }

    fn serialize_char(self, value: char) -> FlattenResult {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline(always)]
    fn serialize_none(self) -> FlattenResult {
        if self.is_in_some {
            return self.serialize_unit();
        }
        self.writer.write_none().map_err(Interrupt::Failed)
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> FlattenResult {
        if is_json(value) {
            return Err(Interrupt::Nested);
        }
        value.serialize(Self {
            is_in_some: true,
            ..self
        })
    }

    #[inline(always)]
    fn serialize_unit(self) -> FlattenResult {
        if self.is_in_some {
            return Err(SerializeError::ambiguous_some().into());
        }
        Ok(())
    }

    #[inline(always)]
    fn serialize_unit_struct(self, _: Name) -> FlattenResult {
        self.serialize_unit()
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: Name, _: u32, name: Name) -> FlattenResult {
        self.serialize_str(name)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: Name,
        value: &T,
    ) -> FlattenResult {
        if is_json(value) || C::IS_JSON && name == EMPTY_MEAN {
            return Err(Interrupt::Nested);
        }
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_tuple(self, _: usize) -> FlattenResult<Self> {
        self.begin_compound()
    }

    #[inline(always)]
    fn serialize_tuple_struct(self, _: Name, _: usize) -> FlattenResult<Self> {
        self.begin_compound()
    }

    #[inline(always)]
    fn serialize_struct(self, _: Name, _: usize) -> FlattenResult<Self> {
        self.begin_compound()
    }

    nested_methods! {
        serialize_seq(Option<usize>) serialize_map(Option<usize>)
        serialize_tuple_variant(Name, u32, Name, usize)
        serialize_struct_variant(Name, u32, Name, usize)
    }

    fn serialize_newtype_variant<T>(self, _: Name, _: u32, _: Name, _: &T) -> FlattenResult
    where
        T: Serialize + ?Sized,
    {
        Err(Interrupt::Nested)
    }
}

macro_rules! impl_tuple_serializers {
    ($($trait:ident::$method:ident),*) => {$(
        impl<C: CellWriter> ser::$trait for Flattener<'_, C> {
            type Ok = ();
            type Error = Interrupt;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> FlattenResult {
                write_value(self.writer, PathSegment::Element, value).map_err(Interrupt::Failed)
            }

            #[inline(always)]
            fn end(self) -> FlattenResult {
                Ok(())
            }
        }
    )*};
}
impl_tuple_serializers!(
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field
);

impl<C: CellWriter> ser::SerializeStruct for Flattener<'_, C> {
    type Ok = ();
    type Error = Interrupt;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> FlattenResult {
        write_value(self.writer, PathSegment::Field(name), value).map_err(Interrupt::Failed)
    }

    fn skip_field(&mut self, name: Name) -> FlattenResult {
        self.writer.enter(PathSegment::Field(name));
        self.writer.write_skipped().map_err(Interrupt::Failed)?;
        self.writer.leave();
        Ok(())
    }

    #[inline(always)]
    fn end(self) -> FlattenResult {
        Ok(())
    }
}
