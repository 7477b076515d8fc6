//! Serialization code that the output formats share.
//!
//! [`flatten`] finds the cells of a key and value, and each format encodes those cells.

pub(crate) mod columns;
pub(crate) mod flatten;

use std::fmt::Display;

use serde::Serialize;

use crate::util::buffer::ByteBuf;

pub(crate) const UTF_8_BOM: &[u8] = "\u{feff}".as_bytes();

/// The name of a type, variant or field, as serde passes it.
pub(crate) type Name = &'static str;

/// The reason why a format cannot represent a record.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
#[expect(clippy::box_collection, reason = "a result then fits one register")]
pub(crate) struct SerializeError(Box<String>);

pub(crate) type SerializeResult<T = ()> = Result<T, SerializeError>;

impl SerializeError {
    #[cold]
    pub(crate) fn new(reason: impl Display) -> Self {
        Self(Box::new(reason.to_string()))
    }

    /// `Some(None)` and `Some(())` would be written as `None` is.
    pub(crate) fn ambiguous_some() -> Self {
        Self::new("a `Some` that holds nothing would read back as `None`")
    }
}

impl serde::ser::Error for SerializeError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

pub(crate) trait Integer: itoa::Integer + TryInto<u32> + Serialize {}

impl<T: itoa::Integer + TryInto<u32> + Serialize> Integer for T {}

/// Writes an integer in decimal.
#[inline(always)]
pub(crate) fn write_integer(out: &mut ByteBuf, value: impl Integer) {
    write_integer_with_suffix(out, value, []);
}

/// Writes an integer and then `suffix`, with no branch on a digit count from two to eight.
#[inline(always)]
pub(crate) fn write_integer_with_suffix<const N: usize>(
    out: &mut ByteBuf,
    value: impl Integer,
    suffix: [u8; N],
) {
    let Ok(small @ ..100_000_000) = value.try_into() else {
        write_large_integer(out, value);
        return out.extend(&suffix);
    };
    // Counts mostly have one digit.
    let (digits, len) = match small {
        ..10 => (u64::from(b'0' + small as u8), 1),
        _ => format_u32(small),
    };
    let spare = out.spare_capacity_mut(8 + N);
    spare[..8].copy_from_slice(&digits.to_le_bytes());
    spare[len..][..N].copy_from_slice(&suffix);
    out.advance(len + N);
}

/// Returns the ASCII digits of a `value` below 10^8, in little-endian order, and their count.
#[inline(always)]
fn format_u32(value: u32) -> (u64, usize) {
    // SWAR division: two lanes of four digits, then four lanes of two, then eight lanes of one.
    let fours = u64::from(value / 10_000) | u64::from(value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    let digits = tens | (twos - tens * 10) << 8;
    let leading_zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    let text = (digits | u64::from_ne_bytes([b'0'; 8])) >> (8 * leading_zeros);
    (text, 8 - leading_zeros)
}

#[inline(never)]
fn write_large_integer(out: &mut ByteBuf, value: impl Integer) {
    out.extend(itoa::Buffer::new().format(value).as_bytes());
}

/// Writes the shortest text that reads back as this float: also `NaN`, `inf` or `-inf`.
#[inline]
pub(crate) fn write_float(out: &mut ByteBuf, value: impl zmij::Float) {
    out.extend(zmij::Buffer::new().format(value).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn write_integer_matches_to_string() {
        let halves = (0..10_000).flat_map(|half| [half, half * 10_000, half * 10_001 + 1, -half]);
        for value in halves.chain([99_999_999, i64::MIN, i64::MAX]) {
            let mut out = ByteBuf::default();
            write_integer(&mut out, value);
            assert_eq!(out.as_slice(), value.to_string().as_bytes());
        }
    }
}
