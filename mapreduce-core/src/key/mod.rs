//! Keys, and their order-preserving binary encoding.
//!
//! Two keys compare as their bytes do, so hashing, sorting and spilling need no generic code.
//!
//! | Type | Bytes |
//! |---|---|
//! | integer | big-endian at its own width, with the sign bit flipped |
//! | 64-bit integer | a byte for its sign and length, then only the bytes that it needs |
//! | float | its bits, rearranged to order as the numbers do |
//! | string, byte string | itself at [`Place::Last`]; otherwise escaped, then `00` |
//! | `Option` | `00`, or `01` and the value |
//! | `Vec` | `01` before each item, then `00` |
//! | tuple, array, struct | the fields in turn |
//! | enum | the variant's discriminant, then its fields |
//! | `Reverse` | the key at [`Place::Inner`], with every bit flipped |
//!
//! Most programs need only `#[derive(Key)]`. To write [`Key`] by hand, delegate to other keys.

#[cfg(feature = "chrono")]
mod chrono;
mod composite;
pub(crate) mod escape;
#[cfg(feature = "jiff")]
mod jiff;
mod place;
mod reader;
mod scalar;
mod sequence;
mod standard;
#[cfg(test)]
mod tests;
mod text;
mod traits;
mod varint;

use std::marker::PhantomData;

use serde::{Serialize, Serializer};

pub use self::place::Place;
pub use self::reader::KeyReader;
pub use self::traits::{AsKey, Key};
use crate::error::Result;
pub use crate::util::buffer::ByteBuf;

/// Decodes a whole key.
#[inline(always)]
pub(crate) fn decode<K: Key>(bytes: &[u8]) -> Result<K> {
    KeyReader::read_all(bytes, |input| K::decode(input, Place::Last))
}

/// Decodes the key in `bytes[..len]`. The bytes after it allow word-sized loads. Returns `None` on
/// an error, and for a key that has no terminator, such as a string.
#[inline(always)]
pub(crate) fn decode_first<K: Key>(bytes: &[u8], len: usize) -> Option<K> {
    let mut input = KeyReader::new(bytes);
    let key = K::decode(&mut input, Place::Last).ok()?;
    (bytes.len() - input.rest().len() == len).then_some(key)
}

/// Decodes a whole key over `key`, reusing its allocations.
#[inline]
pub(crate) fn decode_into<K: Key>(bytes: &[u8], key: &mut K) -> Result<()> {
    KeyReader::read_all(bytes, |input| key.decode_into(input, Place::Last))
}

/// Formats an encoded key for a message: like JSON, and truncated if it is long.
#[cold]
pub(crate) fn show<K: Key>(bytes: &[u8]) -> String {
    crate::value::show::show(&Encoded::<K>::new(bytes))
        .unwrap_or_else(|| format!("b\"{}\"", bytes[..bytes.len().min(64)].escape_ascii()))
}

/// An encoded key, which serializes as the decoded key would.
///
/// Strings, numbers and their tuples need no allocation. A `Vec<u8>` serializes as bytes.
pub(crate) struct Encoded<'a, K> {
    bytes: &'a [u8],
    key: PhantomData<fn() -> K>,
}

impl<'a, K> Encoded<'a, K> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            key: PhantomData,
        }
    }
}

impl<K: Key> Serialize for Encoded<'_, K> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        KeyReader::read_all(self.bytes, |input| K::view(input, Place::Last))
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}
