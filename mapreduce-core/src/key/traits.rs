//! The [`Key`] and [`AsKey`] traits, and the macro that implements them by delegation.

use serde::Serialize;

use super::place::Place;
use super::reader::KeyReader;
use crate::error::Result;
use crate::util::buffer::ByteBuf;

/// A type that records can be grouped and sorted by.
///
/// Keys order as a derived [`Ord`] would order them. Floats are keys too: -0 is 0, and all NaNs
/// are one key, which comes last. Derive it for your own structs and enums:
///
/// ```
/// use mapreduce_core::Key;
/// use std::cmp::Reverse;
///
/// #[derive(Key, serde::Serialize, serde::Deserialize)]
/// struct NewestFirst {
///     station: String,
///     year: Reverse<u16>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    label = "not a key type",
    note = "for a struct or enum of your own, add `#[derive(Key, Serialize, Deserialize)]`",
    note = "a key type owns its data: write `String` for `&str` and `Vec<T>` for a slice or a set",
    note = "dates and times are keys with the `chrono` or `jiff` feature of mapreduce-core"
)]
pub trait Key: AsKey<Self> + Serialize + Send + Sync + Sized + 'static {
    /// Whether [`is_null`](Self::is_null) can ever be true.
    const NULLABLE: bool = false;

    /// The number of strings if the key is a string or a tuple of strings; otherwise 0.
    #[doc(hidden)]
    const STRINGS: usize = 0;

    /// Appends the key's bytes.
    #[inline]
    fn encode(&self, out: &mut ByteBuf, position: Place) {
        self.encode_as(out, position);
    }

    /// Reads back what [`encode`](Self::encode) wrote for the same `position`.
    ///
    /// # Errors
    /// The bytes are not those of a key of this type.
    fn decode(input: &mut KeyReader<'_>, position: Place) -> Result<Self>;

    /// Decodes over `self`, reusing its allocations.
    ///
    /// # Errors
    /// As for [`decode`](Self::decode).
    #[inline]
    fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Place) -> Result<()> {
        *self = Self::decode(input, position)?;
        Ok(())
    }

    /// Whether this is `None`, or a tuple or struct that holds one. It matches nothing in a join.
    #[inline]
    fn is_null(&self) -> bool {
        false
    }

    /// Decodes to a view that serializes as the key does, but borrows its strings.
    #[doc(hidden)]
    #[inline]
    fn view<'a>(
        input: &mut KeyReader<'a>,
        position: Place,
    ) -> Result<impl Serialize + use<'a, Self>> {
        Self::decode(input, position)
    }

    // The next three methods implement `Key` for `Vec<Self>`. `u8` overrides them to encode a byte
    // string.

    #[doc(hidden)]
    #[inline]
    fn encode_slice(items: &[Self], out: &mut ByteBuf, _position: Place) {
        encode_items::<Self>(items, out);
    }

    #[doc(hidden)]
    #[inline]
    fn decode_vec(
        items: &mut Vec<Self>,
        input: &mut KeyReader<'_>,
        _position: Place,
    ) -> Result<()> {
        decode_items(items, input)
    }

    #[doc(hidden)]
    #[inline]
    fn view_vec<'a>(
        input: &mut KeyReader<'a>,
        position: Place,
    ) -> Result<impl Serialize + use<'a, Self>> {
        Vec::<Self>::decode(input, position)
    }
}

/// A type that can be emitted as a key of type `K` with no allocation: `K`, or a borrowed form of
/// it.
///
/// | Key | Forms, besides itself and a reference to any form |
/// |---|---|
/// | `String`, `Box<str>`, `Arc<str>`, `Cow<str>` | each other, `&str`, `char`, `format_args!(..)` |
/// | `Vec<T>` | a slice or an array of `T`; of `&str` too, for `Vec<String>` |
/// | tuple, array, `Option`, `Reverse` | the same shape, holding forms |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be emitted as a key of type `{K}`",
    label = "expected `{K}`, or a borrowed form of it",
    note = "convert this to `{K}`, or change the key type in `Emit<{K}, _>`",
    note = "if the key comes from `parse()?`, name its type: `parse::<{K}>()?`"
)]
pub trait AsKey<K> {
    /// Appends the bytes that the equal `K` has.
    fn encode_as(&self, out: &mut ByteBuf, position: Place);
}

#[diagnostic::do_not_recommend]
impl<K, T: AsKey<K> + ?Sized> AsKey<K> for &T {
    #[inline(always)]
    fn encode_as(&self, out: &mut ByteBuf, position: Place) {
        T::encode_as(self, out, position);
    }
}

#[diagnostic::do_not_recommend]
impl<K, T: AsKey<K> + ?Sized> AsKey<K> for &mut T {
    #[inline(always)]
    fn encode_as(&self, out: &mut ByteBuf, position: Place) {
        T::encode_as(self, out, position);
    }
}

/// Precedes each item with `true` and ends with `false`, so that a prefix sorts first.
#[inline]
pub(super) fn encode_items<K>(items: &[impl AsKey<K>], out: &mut ByteBuf) {
    for item in items {
        true.encode(out, Place::Inner);
        item.encode_as(out, Place::Inner);
    }
    false.encode(out, Place::Inner);
}

pub(super) fn decode_items<K: Key>(items: &mut Vec<K>, input: &mut KeyReader<'_>) -> Result<()> {
    let mut count = 0;
    while bool::decode(input, Place::Inner)? {
        match items.get_mut(count) {
            Some(item) => item.decode_into(input, Place::Inner)?,
            None => items.push(K::decode(input, Place::Inner)?),
        }
        count += 1;
    }
    items.truncate(count);
    Ok(())
}

/// Implements `Key` for `$key` by converting to `$proxy`, a key type with the same order.
/// `$try_from_proxy` returns an `Option`.
macro_rules! impl_key_via {
    ($key:ty, $proxy:ty, $into_proxy:expr, $try_from_proxy:expr $(,)?) => {
        impl $crate::key::traits::AsKey<$key> for $key {
            #[inline]
            fn encode_as(
                &self,
                out: &mut $crate::util::buffer::ByteBuf,
                position: $crate::key::place::Place,
            ) {
                let into_proxy: fn($key) -> $proxy = $into_proxy;
                $crate::key::traits::Key::encode(&into_proxy(*self), out, position);
            }
        }

        impl $crate::key::traits::Key for $key {
            #[inline]
            fn decode(
                input: &mut $crate::key::reader::KeyReader<'_>,
                position: $crate::key::place::Place,
            ) -> $crate::error::Result<Self> {
                let try_from_proxy: fn($proxy) -> Option<$key> = $try_from_proxy;
                try_from_proxy($crate::key::traits::Key::decode(input, position)?)
                    .ok_or_else($crate::key::reader::KeyReader::invalid::<Self>)
            }
        }
    };
}
pub(super) use impl_key_via;
