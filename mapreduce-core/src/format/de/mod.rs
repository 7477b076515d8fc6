//! The serde deserializers and parsers that several formats share.

pub(crate) mod binding_cache;
pub(crate) mod cell;
mod digits;
pub(crate) mod error;
pub(crate) mod infer;
pub(crate) mod number;
pub(crate) mod positional;

use std::any::TypeId;

use serde::de::Visitor;

/// Implements methods of `Deserializer<'r>`. Each group of methods has one body, which may use the
/// parameters that all of the group's methods declare.
macro_rules! deserialize {
    ($self:ident, $visitor:ident; $($($method:ident($($name:tt: $type:ty),*))+ => $body:expr;)*) => {$($(
        #[inline(always)]
        fn $method<V: Visitor<'r>>($self, $($name: $type,)* $visitor: V) -> Result<V::Value, Self::Error> {
            $body
        }
    )+)*};
}
pub(crate) use deserialize;

/// Implements methods of `Deserializer<'r>` by calling the same methods of another deserializer.
///
/// That is either `$other`, or the one that `$with` passes to its closure. `..` stands for the
/// methods of numbers, strings and bytes.
macro_rules! forward {
    ($self:ident => $other:expr; .. $($methods:tt)*) => {
        forward! { @scalars [$self => $other;] $($methods)* }
    };
    ($self:ident with $with:ident; .. $($methods:tt)*) => {
        forward! { @scalars [$self with $with;] $($methods)* }
    };
    (@scalars [$($target:tt)*] $($methods:tt)*) => {
        forward! { $($target)*
            deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
            deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
            deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
            deserialize_f32() deserialize_f64() deserialize_bytes() deserialize_byte_buf()
            deserialize_identifier() deserialize_enum(name: &'static str, variants: FieldNames)
            $($methods)*
        }
    };
    ($self:ident => $other:expr; $($method:ident($($name:ident: $type:ty),*))*) => {
        deserialize! { $self, visitor; $($method($($name: $type),*) => $other.$method($($name,)* visitor);)* }
    };
    ($self:ident with $with:ident; $($method:ident($($name:ident: $type:ty),*))*) => {
        deserialize! { $self, visitor;
            $($method($($name: $type),*) => $self.$with(|other| other.$method($($name,)* visitor));)*
        }
    };
}
pub(crate) use forward;

/// Whether the visitor `V` builds a `T`. serde requests a `Vec<u8>` like any other sequence, for
/// example.
#[inline(always)]
pub(crate) fn value_is<'r, V: Visitor<'r>, T: 'static>() -> bool {
    typeid::of::<V::Value>() == TypeId::of::<T>()
}
