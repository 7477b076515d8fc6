//! The two encodings of values between stages.

use crate::error::Result;
use crate::key::{self, Key, Place};
use crate::util::buffer::ByteStringArray;
use crate::value::codec::Codec;
use crate::value::{self, Value};

pub(crate) enum ValueEncoding<V> {
    /// The value codec.
    Codec(Codec),
    /// The order-preserving key encoding, so that the shuffle can sort the values.
    Ordered {
        encode: fn(&[V], &mut ByteStringArray),
        decode: fn(&[u8]) -> Result<V>,
        decode_all: fn(&ByteStringArray, &mut Vec<Option<V>>) -> bool,
    },
}

impl<V> Clone for ValueEncoding<V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for ValueEncoding<V> {}

impl<V: Value> ValueEncoding<V> {
    pub(crate) fn ordered() -> Self
    where
        V: Key,
    {
        Self::Ordered {
            encode: |values, out| {
                out.write_each(values, |value, out| value.encode(out, Place::Last))
            },
            decode: key::decode,
            decode_all: |values, slots| decode_each(values, slots, key::decode_first),
        }
    }

    /// Appends each of `values` to `out`, stopping at the first error.
    #[inline(always)]
    pub(super) fn encode(&self, values: &[V], out: &mut ByteStringArray) -> Result<()> {
        match self {
            Self::Codec(codec) => {
                for value in values {
                    codec.encode(value, out.bytes_mut())?;
                    out.close();
                }
            }
            Self::Ordered { encode, .. } => encode(values, out),
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn decode(&self, bytes: &[u8]) -> Result<V> {
        match self {
            Self::Codec(_) => value::codec::decode(bytes),
            Self::Ordered { decode, .. } => decode(bytes),
        }
    }

    /// See [`decode_each`].
    pub(super) fn decode_all(&self, values: &ByteStringArray, slots: &mut Vec<Option<V>>) -> bool {
        match self {
            Self::Codec(_) => decode_each(values, slots, value::codec::decode_first),
            Self::Ordered { decode_all, .. } => decode_all(values, slots),
        }
    }
}

/// Replaces `slots` by the decoded `values`. If one fails, it clears `slots` and returns false.
/// `decode` gets the bytes from a value's start on, and the value's length.
#[inline(always)]
pub(crate) fn decode_each<V>(
    values: &ByteStringArray,
    slots: &mut Vec<Option<V>>,
    decode: impl Fn(&[u8], usize) -> Option<V>,
) -> bool {
    let bytes = values.bytes().padded();
    slots.resize_with(values.len(), || None);
    for (slot, range) in slots.iter_mut().zip(values.ranges()) {
        let Some(decoded) = decode(&bytes[range.start..], range.end - range.start) else {
            slots.clear();
            return false;
        };
        *slot = Some(decoded);
    }
    true
}
