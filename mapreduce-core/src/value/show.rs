//! Formatting keys and values for messages.

use std::fmt::{self, Write};

use serde::Serialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::codec::Codec;
use super::decoder::Decoder;
use crate::util::buffer::ByteBuf;

const MAX_CHARS: usize = 200;

/// Formats `value` like JSON, truncated to `MAX_CHARS`. Returns `None` if it fails to serialize.
///
/// JSON itself would show NaN as `null`, and a line of bytes as a list of numbers.
pub(crate) fn show<T: Serialize + ?Sized>(value: &T) -> Option<String> {
    let mut bytes = ByteBuf::default();
    Codec::NAMED.encode(value, &mut bytes).ok()?;
    show_encoded(bytes.as_slice())
}

fn show_encoded(bytes: &[u8]) -> Option<String> {
    let mut text = String::new();
    Printer::new(&mut text, "")
        .deserialize(&mut Decoder::new(bytes))
        .ok()?;
    if let Some((cut, _)) = text.char_indices().nth(MAX_CHARS) {
        text.replace_range(cut.., "...");
    }
    Some(text)
}

/// Appends `separator` and then a value.
struct Printer<'a> {
    text: &'a mut String,
    separator: &'static str,
}

impl<'a> Printer<'a> {
    fn new(text: &'a mut String, separator: &'static str) -> Self {
        Self { text, separator }
    }

    fn print<E>(self, piece: fmt::Arguments<'_>) -> Result<(), E> {
        let _ = self.text.write_fmt(piece);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Printer<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.text.push_str(self.separator);
        deserializer.deserialize_any(self)
    }
}

macro_rules! print_as_debug {
    ($($method:ident $scalar:ty),*) => {$(
        fn $method<E>(self, value: $scalar) -> Result<(), E> {
            self.print(format_args!("{value:?}"))
        }
    )*};
}

impl<'de> Visitor<'de> for Printer<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    print_as_debug!(visit_u64 u64, visit_i64 i64, visit_u128 u128, visit_i128 i128);
    print_as_debug!(visit_f32 f32, visit_f64 f64, visit_bool bool, visit_str &str);

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<(), E> {
        self.print(format_args!("b\"{}\"", bytes.escape_ascii()))
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.print(format_args!("()"))
    }

    fn visit_none<E>(self) -> Result<(), E> {
        self.print(format_args!("null"))
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.text.push('[');
        let mut separator = "";
        while items
            .next_element_seed(Printer::new(self.text, separator))?
            .is_some()
        {
            separator = ",";
        }
        self.print(format_args!("]"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        self.text.push('{');
        let mut separator = "";
        while entries
            .next_key_seed(Printer::new(self.text, separator))?
            .is_some()
        {
            entries.next_value_seed(Printer::new(self.text, ":"))?;
            separator = ",";
        }
        self.print(format_args!("}}"))
    }
}
