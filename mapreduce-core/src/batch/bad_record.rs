//! A record that could not be used, and its location.

use std::fmt;
use std::sync::Arc;

use crate::error::Result;
use crate::util::buffer::ByteBuf;
use crate::value;
use crate::value::codec::Codec;

/// A record that could not be decoded, or for which the mapper returned an error.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct BadRecord {
    pub(crate) path: Arc<str>,
    /// The line or row number, from 1. `None` for a pair, or if the file was read from its middle.
    pub(crate) line: Option<u64>,
    /// In bytes of text, or in rows for typed columns.
    pub(crate) offset: u64,
    pub(crate) reason: String,
    /// The record's text; empty if it has none.
    pub(crate) raw: Vec<u8>,
    /// The index of the file in its listing.
    pub(crate) file: usize,
}

impl BadRecord {
    pub(crate) fn encode(&self, out: &mut ByteBuf) -> Result<()> {
        let Self {
            path,
            line,
            offset,
            reason,
            raw,
            file,
        } = self;
        Codec::NAMED.encode(&(&**path, line, offset, reason, ByteString(raw), file), out)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        let (path, line, offset, reason, raw, file) =
            value::codec::decode::<(&str, _, _, _, &[u8], _)>(bytes)?;
        Ok(Self {
            path: path.into(),
            line,
            offset,
            reason,
            raw: raw.to_vec(),
            file,
        })
    }

    /// Formats its line in `_rejected`. A record that is not UTF-8 is an array of its bytes.
    pub(crate) fn to_json(&self) -> String {
        use serde_json::Value;
        let record =
            std::str::from_utf8(&self.raw).map_or_else(|_| Value::from(&*self.raw), Value::from);
        let (path, line, reason) = (
            Value::from(&*self.path),
            Value::from(self.line),
            Value::from(&*self.reason),
        );
        format!(
            r#"{{"path":{path},"line":{line},"offset":{},"reason":{reason},"record":{record}}}"#,
            self.offset
        )
    }
}

/// Serializes bytes with one copy; serde would serialize a slice element by element.
struct ByteString<'a>(&'a [u8]);

impl serde::Serialize for ByteString<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

impl fmt::Display for BadRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: ", self.path)?,
            None if self.offset > 0 => write!(f, "{}, at byte {}: ", self.path, self.offset)?,
            None => write!(f, "{}: ", self.path)?,
        }
        f.write_str(&self.reason)?;
        if !self.raw.is_empty() {
            write!(f, "\n  | {}", excerpt(&self.raw, 160))?;
        }
        Ok(())
    }
}

/// Returns at most `limit` characters of `bytes`, on one line and safe for a terminal.
pub(crate) fn excerpt(bytes: &[u8], limit: usize) -> String {
    let head = &bytes[..bytes.len().min(4 * (limit + 1))];
    let mut pieces = head.utf8_chunks().flat_map(|chunk| {
        let valid = chunk.valid().chars().map(|char| {
            if char.is_control() {
                char.escape_default().to_string()
            } else {
                char.to_string()
            }
        });
        valid.chain(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")))
    });
    let mut shown: String = pieces.by_ref().take(limit).collect();
    if pieces.next().is_some() {
        shown.push('…');
    }
    shown
}
