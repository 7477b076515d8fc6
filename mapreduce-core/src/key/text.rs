//! Strings as keys. All string types share one encoding, so each can be emitted as any other.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::Arc;

use serde::Serialize;

use super::escape;
use super::place::Place;
use super::reader::KeyReader;
use super::traits::{AsKey, Key};
use crate::error::Result;
use crate::util::buffer::ByteBuf;
use crate::util::swar;

/// A key type that is a string.
pub trait Text {}

macro_rules! text_keys {
    ($($text:ty $({ $($reuse:tt)* })?),*) => {$(
        impl Text for $text {}

        impl Key for $text {
            const STRINGS: usize = 1;

            #[inline]
            fn decode(input: &mut KeyReader<'_>, position: Place) -> Result<Self> {
                Ok(read_text(input, position)?.into_owned().into())
            }

            #[inline]
            fn view<'a>(input: &mut KeyReader<'a>, position: Place) -> Result<impl Serialize + use<'a>> {
                read_text(input, position)
            }

            $($($reuse)*)?
        }
    )*};
}

text_keys!(Box<str>, Arc<str>, Cow<'static, str>);
text_keys!(String {
    #[inline]
    fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Place) -> Result<()> {
        self.clear();
        self.push_str(&read_text(input, position)?);
        Ok(())
    }
});

#[inline]
fn read_text<'a>(input: &mut KeyReader<'a>, position: Place) -> Result<Cow<'a, str>> {
    match input.read_bytes(position)? {
        Cow::Borrowed(bytes) => swar::to_str(bytes).ok().map(Cow::Borrowed),
        Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
    }
    .ok_or_else(KeyReader::invalid::<String>)
}

macro_rules! impl_as_text_key {
    ($($borrowed:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K: Text> AsKey<K> for $borrowed {
            #[inline(always)]
            fn encode_as(&self, out: &mut ByteBuf, position: Place) {
                escape::encode(self.as_bytes(), out, position);
            }
        }
    )*};
}

impl_as_text_key!(str, String, Box<str>, Arc<str>, Cow<'_, str>);

#[diagnostic::do_not_recommend]
impl<K: Text> AsKey<K> for char {
    #[inline]
    fn encode_as(&self, out: &mut ByteBuf, position: Place) {
        escape::encode(self.encode_utf8(&mut [0; 4]).as_bytes(), out, position);
    }
}

#[diagnostic::do_not_recommend]
impl<K: Text> AsKey<K> for fmt::Arguments<'_> {
    #[inline]
    fn encode_as(&self, out: &mut ByteBuf, position: Place) {
        let start = out.len();
        // As `format!` does: the buffer cannot fail, so an error is a bug in a `Display` impl.
        Appender(out)
            .write_fmt(*self)
            .expect("a formatting trait implementation returned an error");
        if position == Place::Inner {
            escape::escape_and_terminate(out, start);
        }
    }
}

struct Appender<'a>(&'a mut ByteBuf);

impl Write for Appender<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend(text.as_bytes());
        Ok(())
    }
}
