//! Numbers, `bool`, `char` and `()` as keys.

use std::num::NonZero;

use serde::Serialize;

use super::escape;
use super::place::Place;
use super::reader::KeyReader;
use super::sequence::ByteString;
use super::traits::{AsKey, Key, impl_key_via};
use crate::error::Result;
use crate::util::buffer::ByteBuf;

// Xoring with `MIN` flips the sign bit of a signed integer, and leaves an unsigned one alone.
macro_rules! integer_keys {
    ($($int:ty $({ $($overrides:tt)* })?),*) => {$(
        impl AsKey<$int> for $int {
            #[inline(always)]
            fn encode_as(&self, out: &mut ByteBuf, _: Place) {
                out.extend(&(*self ^ Self::MIN).to_be_bytes());
            }
        }

        impl Key for $int {
            #[inline]
            fn decode(input: &mut KeyReader<'_>, _: Place) -> Result<Self> {
                Ok(Self::from_be_bytes(input.read_array()?) ^ Self::MIN)
            }

            $($($overrides)*)?
        }
    )*};
}

macro_rules! non_zero_keys {
    ($($int:ty),*) => {$(impl_key_via!(NonZero<$int>, $int, NonZero::get, NonZero::new);)*};
}

non_zero_keys!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);
integer_keys!(i8, i16, i32, i128, u16, u32, u128);
integer_keys!(u8 {
    #[inline(always)]
    fn encode_slice(bytes: &[u8], out: &mut ByteBuf, position: Place) {
        escape::encode(bytes, out, position);
    }

    #[inline]
    fn decode_vec(bytes: &mut Vec<u8>, input: &mut KeyReader<'_>, position: Place) -> Result<()> {
        bytes.clear();
        bytes.extend_from_slice(&input.read_bytes(position)?);
        Ok(())
    }

    #[inline]
    fn view_vec<'a>(input: &mut KeyReader<'a>, position: Place) -> Result<impl Serialize + use<'a>> {
        input.read_bytes(position).map(ByteString)
    }
});

// 64 bits on every platform, so that a key hashes to the same partition everywhere.
impl_key_via!(usize, u64, |n| n as u64, |n| n.try_into().ok());
impl_key_via!(isize, i64, |n| n as i64, |n| n.try_into().ok());

impl_key_via!(bool, u8, u8::from, |byte| byte.try_into().ok());
impl_key_via!(char, u32, u32::from, char::from_u32);

// A float's bits are a sign and a magnitude. As one signed integer they order as the numbers do,
// and both zeros become 0.
macro_rules! float_keys {
    ($($float:ty => $int:ty),*) => {$(
        impl_key_via!(
            $float,
            $int,
            |float| match float.abs().to_bits().cast_signed() {
                _ if float.is_nan() => <$int>::MAX,
                magnitude if float.is_sign_negative() => -magnitude,
                magnitude => magnitude,
            },
            |int| match <$float>::from_bits(int.unsigned_abs()) {
                _ if int == <$int>::MAX => Some(<$float>::NAN),
                magnitude if magnitude.is_nan() || int == <$int>::MIN => None,
                magnitude if int < 0 => Some(-magnitude),
                magnitude => Some(magnitude),
            },
        );
    )*};
}

float_keys!(f32 => i32, f64 => i64);

impl AsKey<()> for () {
    #[inline]
    fn encode_as(&self, _: &mut ByteBuf, _: Place) {}
}

impl Key for () {
    #[inline]
    fn decode(_: &mut KeyReader<'_>, _: Place) -> Result<Self> {
        Ok(())
    }
}
