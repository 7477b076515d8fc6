//! Keys made of other keys: tuples, `Option`, `Reverse` and `Box`.

use std::cmp::Reverse;

use serde::Serialize;

use super::place::Place;
use super::reader::KeyReader;
use super::traits::{AsKey, Key};
use crate::error::Result;
use crate::util::buffer::ByteBuf;

/// Returns the position of field `index` of `count`, in a tuple at `key_position`.
#[inline(always)]
fn get_field_position(index: usize, count: usize, key_position: Place) -> Place {
    if index + 1 == count {
        key_position
    } else {
        Place::Inner
    }
}

macro_rules! tuple_key {
    ($count:literal: $($index:tt $key:ident $borrowed:ident),+) => {
        impl<$($key, $borrowed: AsKey<$key>),+> AsKey<($($key,)+)> for ($($borrowed,)+) {
            #[inline(always)]
            fn encode_as(&self, out: &mut ByteBuf, position: Place) {
                $(self.$index.encode_as(out, get_field_position($index, $count, position));)+
            }
        }

        impl<$($key: Key),+> Key for ($($key,)+) {
            const NULLABLE: bool = $($key::NULLABLE)||+;
            const STRINGS: usize = if $($key::STRINGS > 0)&&+ { 0 $(+ $key::STRINGS)+ } else { 0 };

            #[inline]
            fn decode(input: &mut KeyReader<'_>, position: Place) -> Result<Self> {
                Ok(($($key::decode(input, get_field_position($index, $count, position))?,)+))
            }

            #[inline]
            fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Place) -> Result<()> {
                $(self.$index.decode_into(input, get_field_position($index, $count, position))?;)+
                Ok(())
            }

            #[inline]
            fn is_null(&self) -> bool {
                $(self.$index.is_null())||+
            }

            #[inline]
            fn view<'a>(
                input: &mut KeyReader<'a>,
                position: Place,
            ) -> Result<impl Serialize + use<'a, $($key),+>> {
                Ok(($($key::view(input, get_field_position($index, $count, position))?,)+))
            }
        }
    };
}

crate::util::tuples::for_each_tuple!(tuple_key);

impl<K, T: AsKey<K>> AsKey<Option<K>> for Option<T> {
    #[inline]
    fn encode_as(&self, out: &mut ByteBuf, position: Place) {
        self.is_some().encode(out, Place::Inner);
        if let Some(key) = self {
            key.encode_as(out, position);
        }
    }
}

impl<K: Key> Key for Option<K> {
    const NULLABLE: bool = true;

    #[inline]
    fn decode(input: &mut KeyReader<'_>, position: Place) -> Result<Self> {
        let is_some = bool::decode(input, Place::Inner)?;
        is_some.then(|| K::decode(input, position)).transpose()
    }

    #[inline]
    fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Place) -> Result<()> {
        match (bool::decode(input, Place::Inner)?, self.as_mut()) {
            (true, Some(key)) => key.decode_into(input, position)?,
            (true, None) => *self = Some(K::decode(input, position)?),
            (false, _) => *self = None,
        }
        Ok(())
    }

    #[inline]
    fn is_null(&self) -> bool {
        self.as_ref().is_none_or(K::is_null)
    }

    #[inline]
    fn view<'a>(input: &mut KeyReader<'a>, position: Place) -> Result<impl Serialize + use<'a, K>> {
        let is_some = bool::decode(input, Place::Inner)?;
        is_some.then(|| K::view(input, position)).transpose()
    }
}

// Flipping the bits reverses the order only if no encoding is a prefix of another, hence `Inner`.
impl<K, T: AsKey<K>> AsKey<Reverse<K>> for Reverse<T> {
    #[inline]
    fn encode_as(&self, out: &mut ByteBuf, _: Place) {
        let start = out.len();
        self.0.encode_as(out, Place::Inner);
        for byte in &mut out.as_mut_slice()[start..] {
            *byte = !*byte;
        }
    }
}

impl<K: Key> Key for Reverse<K> {
    const NULLABLE: bool = K::NULLABLE;

    #[inline]
    fn decode(input: &mut KeyReader<'_>, _: Place) -> Result<Self> {
        input.read_inverted(|input| K::decode(input, Place::Inner).map(Reverse))
    }

    #[inline]
    fn decode_into(&mut self, input: &mut KeyReader<'_>, _: Place) -> Result<()> {
        input.read_inverted(|input| self.0.decode_into(input, Place::Inner))
    }

    #[inline]
    fn is_null(&self) -> bool {
        self.0.is_null()
    }

    #[inline]
    fn view<'a>(input: &mut KeyReader<'a>, _: Place) -> Result<impl Serialize + use<'a, K>> {
        input.read_inverted(|input| K::view(input, Place::Inner))
    }
}

#[diagnostic::do_not_recommend]
impl<K: Key> AsKey<Box<K>> for Box<K> {
    #[inline]
    fn encode_as(&self, out: &mut ByteBuf, position: Place) {
        K::encode(self, out, position);
    }
}

impl<K: Key> Key for Box<K> {
    const NULLABLE: bool = K::NULLABLE;

    #[inline]
    fn decode(input: &mut KeyReader<'_>, position: Place) -> Result<Self> {
        K::decode(input, position).map(Box::new)
    }

    #[inline]
    fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Place) -> Result<()> {
        K::decode_into(self, input, position)
    }

    #[inline]
    fn is_null(&self) -> bool {
        K::is_null(self)
    }
}
