//! Vectors and arrays as keys.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::place::Place;
use super::reader::KeyReader;
use super::traits::{AsKey, Key, encode_items};
use crate::error::Result;
use crate::util::buffer::ByteBuf;

/// The view of a `Vec<u8>`.
pub(super) struct ByteString<'a>(pub(super) Cow<'a, [u8]>);

impl Serialize for ByteString<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<K: Key> Key for Vec<K> {
    #[inline]
    fn decode(input: &mut KeyReader<'_>, position: Place) -> Result<Self> {
        let mut items = Self::new();
        K::decode_vec(&mut items, input, position)?;
        Ok(items)
    }

    #[inline]
    fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Place) -> Result<()> {
        K::decode_vec(self, input, position)
    }

    #[inline]
    fn view<'a>(input: &mut KeyReader<'a>, position: Place) -> Result<impl Serialize + use<'a, K>> {
        K::view_vec(input, position)
    }
}

macro_rules! impl_as_vec_key {
    ($($borrowed:ty, $of_str:ty $(, const $len:ident)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K: Key $(, const $len: usize)?> AsKey<Vec<K>> for $borrowed {
            #[inline(always)]
            fn encode_as(&self, out: &mut ByteBuf, position: Place) {
                K::encode_slice(self, out, position);
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$(const $len: usize)?> AsKey<Vec<String>> for $of_str {
            #[inline]
            fn encode_as(&self, out: &mut ByteBuf, _: Place) {
                encode_items::<String>(self, out);
            }
        }
    )*};
}

impl_as_vec_key! {
    Vec<K>, Vec<&str>;
    [K], [&str];
    [K; N], [&str; N], const N;
}

#[diagnostic::do_not_recommend]
impl<K, T: AsKey<K>, const N: usize> AsKey<[K; N]> for [T; N] {
    #[inline]
    fn encode_as(&self, out: &mut ByteBuf, _: Place) {
        self.iter()
            .for_each(|item| item.encode_as(out, Place::Inner));
    }
}

impl<K: Key, const N: usize> Key for [K; N]
where
    Self: Serialize,
{
    #[inline]
    fn decode(input: &mut KeyReader<'_>, _: Place) -> Result<Self> {
        let mut items = [const { None }; N];
        for item in &mut items {
            *item = Some(K::decode(input, Place::Inner)?);
        }
        Ok(items.map(|item| item.expect("every item was decoded above")))
    }

    #[inline]
    fn decode_into(&mut self, input: &mut KeyReader<'_>, _: Place) -> Result<()> {
        self.iter_mut()
            .try_for_each(|item| item.decode_into(input, Place::Inner))
    }
}
