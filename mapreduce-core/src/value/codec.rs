//! Encoding and decoding one value.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::decoder::Decoder;
use super::encoder::Encoder;
use super::error::CodecError;
use super::tag;
use crate::error::Result;
use crate::util::buffer::ByteBuf;

/// How the values of one type are encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Codec {
    writes_names: bool,
}

impl Codec {
    /// Correct for every type, and for decoding as another type with the same names.
    pub(crate) const NAMED: Self = Self { writes_names: true };
    pub(super) const POSITIONAL: Self = Self {
        writes_names: false,
    };

    /// Appends `value`, or nothing if that fails. `()` takes no bytes.
    #[inline]
    pub(crate) fn encode<T: Serialize + ?Sized>(self, value: &T, out: &mut ByteBuf) -> Result<()> {
        let start = out.len();
        let mut encoder = Encoder::new(out, self.writes_names);
        if let Err(error) = value.serialize(&mut encoder) {
            out.truncate(start);
            return Err(error.into_serialize_error(std::any::type_name::<T>()));
        }
        if encoder.needs_names() {
            out.truncate(start);
            return encode_named(value, out);
        }
        if size_of_val(value) == 0 && out.as_slice()[start..] == [tag::UNIT] {
            out.truncate(start);
        }
        Ok(())
    }
}

#[cold]
#[inline(never)]
fn encode_named<T: Serialize + ?Sized>(value: &T, out: &mut ByteBuf) -> Result<()> {
    Codec::NAMED.encode(value, out)
}

/// Decodes the value in `bytes[..len]`. The bytes after it allow word-sized loads.
#[inline(always)]
pub(crate) fn decode_first<T: DeserializeOwned>(bytes: &[u8], len: usize) -> Option<T> {
    if size_of::<T>() == 0 {
        return decode(&bytes[..len]).ok();
    }
    let mut decoder = Decoder { rest: bytes };
    let value = T::deserialize(&mut decoder).ok()?;
    (bytes.len() - decoder.rest.len() == len).then_some(value)
}

/// Decodes exactly one value, which may borrow its strings from `bytes`.
#[inline(always)]
pub(crate) fn decode<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Result<T> {
    let mut decoder = Decoder::new(bytes);
    T::deserialize(&mut decoder)
        .and_then(|value| decoder.finish().map(|()| value))
        .map_err(|error: CodecError| error.into_deserialize_error(std::any::type_name::<T>()))
}
