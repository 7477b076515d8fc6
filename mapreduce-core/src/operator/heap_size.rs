//! Estimates the heap memory that a value owns, by traversing it as a serializer.

use serde::ser::{self, Serialize};

/// What an allocator adds to each allocation, and its smallest allocation.
const ALLOCATION_OVERHEAD: usize = 32;

/// Assumes that each string and collection has twice the capacity that it uses. Memory that serde
/// does not visit is not counted; see [`resident_limit`](super::resident_limit).
pub(super) fn estimate_heap_bytes<T: Serialize>(value: &T) -> usize {
    let mut estimator = HeapSizeEstimator { heap_bytes: 0 };
    if std::mem::needs_drop::<T>() {
        // A value that fails here fails again when it is written, with its key in the message.
        let _ = value.serialize(&mut estimator);
    }
    estimator.heap_bytes
}

struct HeapSizeEstimator {
    heap_bytes: usize,
}

type Result<T = ()> = std::result::Result<T, std::fmt::Error>;
type Name = &'static str;

impl HeapSizeEstimator {
    #[inline]
    fn add_allocation(&mut self, len: usize) -> Result<&mut Self> {
        self.heap_bytes += ALLOCATION_OVERHEAD + 2 * len;
        Ok(self)
    }

    /// Adds an element of a collection, which is itself stored on the heap.
    #[inline]
    fn add_element<T: Serialize + ?Sized>(&mut self, element: &T) -> Result {
        self.heap_bytes += 2 * (size_of_val(element) + 1);
        element.serialize(self)
    }

    /// Adds a field, which is stored inside its parent.
    #[inline]
    fn add_field<T: Serialize + ?Sized>(&mut self, field: &T) -> Result {
        field.serialize(self)
    }
}

/// Implements serde methods that ignore their arguments and add nothing. Those that start a
/// compound value return the estimator.
macro_rules! no_heap_methods {
    (scalar: $($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method(self, $(_: $argument),*) -> Result {
            Ok(())
        }
    )*};
    (compound: $($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method(self, $(_: $argument),*) -> Result<Self> {
            Ok(self)
        }
    )*};
}

/// Implements serde methods that pass their last argument to the estimator's method `$add`.
macro_rules! nested_value_methods {
    ($receiver:ty, $add:ident: $($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method<T: Serialize + ?Sized>(self: $receiver, $(_: $argument,)* value: &T) -> Result {
            self.$add(value)
        }
    )*};
}

impl ser::Serializer for &mut HeapSizeEstimator {
    type Ok = ();
    type Error = std::fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    no_heap_methods! { scalar:
        serialize_bool(bool) serialize_char(char) serialize_f32(f32) serialize_f64(f64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_none() serialize_unit()
        serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }
    no_heap_methods! { compound:
        serialize_tuple(usize) serialize_tuple_struct(Name, usize) serialize_struct(Name, usize)
        serialize_tuple_variant(Name, u32, Name, usize) serialize_struct_variant(Name, u32, Name, usize)
    }
    nested_value_methods! { Self, add_field:
        serialize_some() serialize_newtype_struct(Name) serialize_newtype_variant(Name, u32, Name)
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Result {
        self.add_allocation(text.len()).map(drop)
    }

    #[inline]
    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        self.add_allocation(bytes.len()).map(drop)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self> {
        // A B-tree's first node has capacity for eleven elements.
        self.add_allocation(128)
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Self> {
        self.add_allocation(320)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! impl_compound_serializers {
    ($($compound:ident { $($methods:tt)* })*) => {$(
        impl ser::$compound for &mut HeapSizeEstimator {
            type Ok = ();
            type Error = std::fmt::Error;

            nested_value_methods!(&mut Self, $($methods)*);
            no_heap_methods!(scalar: end());
        }
    )*};
}

impl_compound_serializers! {
    SerializeSeq { add_element: serialize_element() }
    SerializeMap { add_element: serialize_key() serialize_value() }
    SerializeTuple { add_field: serialize_element() }
    SerializeTupleStruct { add_field: serialize_field() }
    SerializeTupleVariant { add_field: serialize_field() }
    SerializeStruct { add_field: serialize_field(Name) }
    SerializeStructVariant { add_field: serialize_field(Name) }
}

#[cfg(test)]
mod tests {
    use super::estimate_heap_bytes;

    #[test]
    fn estimate_is_within_three_times_the_actual_size() {
        assert_eq!(estimate_heap_bytes(&(1_u64, Some(2.5))), 0);
        let actual = 1000 * (size_of::<String>() + 100);
        let estimate = estimate_heap_bytes(&(7, vec!["x".repeat(100); 1000]));
        assert!((actual..3 * actual).contains(&estimate), "{estimate}");
    }
}
