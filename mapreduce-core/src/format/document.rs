//! Whole files as records.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// The type names by which a deserializer recognizes a [`Document`].
pub(crate) const TEXT_TYPE_NAME: &str = "$mapreduce_core::Document<str>";
pub(crate) const BYTES_TYPE_NAME: &str = "$mapreduce_core::Document<[u8]>";

/// A whole file. A mapper that takes one is called once for each file.
///
/// `Document<'_>` is text, and `Document<'_, [u8]>` is any bytes. A compressed file is decompressed.
///
/// ```
/// use mapreduce_core::Document;
///
/// fn length_in_words(document: Document<'_>) -> (String, usize) {
///     (document.path.to_owned(), document.content.split_whitespace().count())
/// }
/// ```
#[derive(Debug, PartialEq, Eq)]
pub struct Document<'r, Content: ?Sized = str> {
    /// The file's path, as grep would print it.
    pub path: &'r str,
    /// The file's whole content.
    pub content: &'r Content,
}

impl<Content: ?Sized> Clone for Document<'_, Content> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Content: ?Sized> Copy for Document<'_, Content> {}

impl<'de: 'r, 'r> Deserialize<'de> for Document<'r> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple_struct(TEXT_TYPE_NAME, 2, DocumentVisitor(PhantomData))
    }
}

impl<'de: 'r, 'r> Deserialize<'de> for Document<'r, [u8]> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple_struct(BYTES_TYPE_NAME, 2, DocumentVisitor(PhantomData))
    }
}

struct DocumentVisitor<'r, Content: ?Sized>(PhantomData<&'r Content>);

impl<'de: 'r, 'r, Content: ?Sized> Visitor<'de> for DocumentVisitor<'r, Content>
where
    &'r Content: Deserialize<'de>,
{
    type Value = Document<'r, Content>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a path and a file's content")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Self::Value, A::Error> {
        let missing = A::Error::missing_field;
        let path = (elements.next_element::<&'de str>()?).ok_or_else(|| missing("path"))?;
        let content = elements.next_element()?.ok_or_else(|| missing("content"))?;
        Ok(Document { path, content })
    }
}
