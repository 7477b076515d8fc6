//! A cursor over the bytes of a key.

use std::borrow::Cow;
use std::fmt::Display;

use super::escape;
use super::place::Place;
use crate::error::{Error, ErrorKind, Result};
use crate::util::swar;

/// The bytes of a key that are still to be decoded.
#[derive(Debug)]
pub struct KeyReader<'a> {
    rest: &'a [u8],
    /// The XOR mask of every byte: `0xFF` inside an odd number of `Reverse`s, and otherwise 0.
    xor_mask: u8,
}

impl<'a> KeyReader<'a> {
    /// Starts at the first of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            rest: bytes,
            xor_mask: 0,
        }
    }

    /// The bytes that have not been read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The error for bytes that no `K` encodes to.
    #[cold]
    pub fn invalid<K>() -> Error {
        decode_error(format_args!(
            "invalid encoding for type `{}`",
            std::any::type_name::<K>()
        ))
    }

    /// Calls `read`, which must consume all of `bytes`.
    #[inline(always)]
    pub(super) fn read_all<T>(
        bytes: &'a [u8],
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut input = Self::new(bytes);
        let key = read(&mut input)?;
        if !input.rest.is_empty() {
            return Err(decode_error("trailing bytes after the key"));
        }
        Ok(key)
    }

    #[inline]
    pub(super) fn read_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self
            .rest
            .split_first_chunk()
            .ok_or_else(unexpected_end_error)?;
        self.rest = rest;
        Ok(bytes.map(|byte| byte ^ self.xor_mask))
    }

    /// Reads a big-endian integer of `len` bytes, at most 8, and fills the higher bits from `sign`.
    /// Returns `None` if the input is truncated or the first byte only repeats the sign.
    #[inline(always)]
    pub(super) fn read_integer(&mut self, len: usize, sign: u64) -> Option<u64> {
        let (bytes, word) = (self.rest.get(..len)?, self.rest.first_chunk());
        self.rest = &self.rest[len..];
        let xor_mask = (u64::from(self.xor_mask) * (u64::MAX / 0xFF)) ^ sign;
        let Some(&first) = bytes.first() else {
            return Some(sign);
        };
        // Overlapping reads, so that few lengths need a branch of their own.
        let magnitude = if let Some(&word) = word {
            (u64::from_be_bytes(word) ^ xor_mask) >> (64 - 8 * len)
        } else if let Some((high, low)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            let half = |half: &[u8; 4]| u64::from(u32::from_be_bytes(*half) ^ xor_mask as u32);
            half(high) << (8 * (len - 4)) | half(low)
        } else {
            let three = u32::from_be_bytes([0, first, bytes[len / 2], bytes[len - 1]]);
            u64::from((three ^ xor_mask as u32) & 0xFF_FFFF) >> (8 * (3 - len))
        };
        (first != xor_mask as u8).then_some(magnitude ^ sign)
    }

    /// Reads a byte string, which is borrowed unless it is escaped or flipped.
    #[inline]
    pub(super) fn read_bytes(&mut self, position: Place) -> Result<Cow<'a, [u8]>> {
        if position == Place::Last {
            return Ok(Cow::Borrowed(std::mem::take(&mut self.rest)));
        }
        let end =
            swar::find(escape::END ^ self.xor_mask, self.rest).ok_or_else(unexpected_end_error)?;
        let escaped = &self.rest[..end];
        self.rest = &self.rest[end + 1..];
        escape::unescape(escaped, self.xor_mask).ok_or_else(Self::invalid::<Vec<u8>>)
    }

    /// Calls `read` with every input bit inverted.
    #[inline]
    pub(super) fn read_inverted<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.xor_mask = !self.xor_mask;
        let result = read(self);
        self.xor_mask = !self.xor_mask;
        result
    }
}

#[cold]
fn unexpected_end_error() -> Error {
    decode_error("unexpected end of input")
}

#[cold]
fn decode_error(cause: impl Display) -> Error {
    let message = format_args!("cannot decode key: {cause}");
    Error::new(ErrorKind::Encoding, message)
}
