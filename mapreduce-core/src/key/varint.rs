//! Variable-length encoding of 64-bit integer keys, which omits leading bytes.
//!
//! The first byte holds the sign and the number of bytes that follow, and sorts by both. This
//! shrinks the shuffle, and lets a pair of ids fit in a slot of the combining table.

use std::hint::select_unpredictable;

use super::place::Place;
use super::reader::KeyReader;
use super::traits::{AsKey, Key};
use crate::error::Result;
use crate::util::buffer::ByteBuf;

/// The first byte of 0. Longer numbers count up from it, and negative ones down from the one before.
const ZERO: u8 = 9;

/// Leaves out the bytes that only repeat the sign. `sign` is all zeros or all ones.
#[inline(always)]
fn write_varint(bits: u64, sign: u64, out: &mut ByteBuf) {
    // Not `leading_zeros`, which without a `target-cpu` is a slow instruction on AMD.
    let omitted_byte_count = (bits ^ sign).swap_bytes().trailing_zeros() / 8;
    let (len, destination) = (8 - omitted_byte_count as u8, out.spare_capacity_mut(9));
    destination[0] = ZERO.wrapping_add(len ^ sign as u8);
    destination[1..].copy_from_slice(
        &bits
            .swap_bytes()
            .rotate_right(8 * omitted_byte_count)
            .to_le_bytes(),
    );
    out.advance(1 + usize::from(len));
}

/// Reads the integer whose first byte was `first`. Returns `None` for an invalid encoding.
#[inline(always)]
fn read_varint(input: &mut KeyReader<'_>, first: u8, sign: u64) -> Option<u64> {
    let len = first.wrapping_sub(ZERO) ^ sign as u8;
    (len <= 8).then(|| input.read_integer(len.into(), sign))?
}

impl AsKey<u64> for u64 {
    #[inline(always)]
    fn encode_as(&self, out: &mut ByteBuf, _: Place) {
        write_varint(*self, 0, out);
    }
}

impl Key for u64 {
    #[inline(always)]
    fn decode(input: &mut KeyReader<'_>, _: Place) -> Result<Self> {
        let [first] = input.read_array()?;
        read_varint(input, first, 0).ok_or_else(KeyReader::invalid::<Self>)
    }
}

impl AsKey<i64> for i64 {
    #[inline(always)]
    fn encode_as(&self, out: &mut ByteBuf, _: Place) {
        write_varint(self.cast_unsigned(), (self >> 63).cast_unsigned(), out);
    }
}

impl Key for i64 {
    #[inline(always)]
    fn decode(input: &mut KeyReader<'_>, _: Place) -> Result<Self> {
        let [first] = input.read_array()?;
        let sign = select_unpredictable(first < ZERO, u64::MAX, 0);
        match read_varint(input, first, sign) {
            Some(bits) if (bits ^ sign) >> 63 == 0 => Ok(bits.cast_signed()),
            _ => Err(KeyReader::invalid::<Self>()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;
    use crate::key::decode;

    fn assert_order_preserved<K: Key + Ord + Copy + std::fmt::Debug>(mut keys: Vec<K>) {
        keys.sort();
        keys.dedup();
        let encode = |key: &K| {
            let mut out = ByteBuf::default();
            key.encode(&mut out, Place::Last);
            assert_eq!(decode::<K>(out.as_slice()).unwrap(), *key);
            out.as_slice().to_vec()
        };
        let encoded: Vec<_> = keys.iter().map(encode).collect();
        assert!(encoded.is_sorted_by(|a, b| a < b && !b.starts_with(a)));
    }

    #[test]
    fn order_is_preserved_across_length_boundaries() {
        let edges = (0..64).flat_map(|bit| {
            let power = 1_u64 << bit;
            [power - 1, power, power + 1, 0x0102_0304_0506_0708 >> bit]
        });
        let unsigned: Vec<_> = edges.flat_map(|bits| [bits, !bits]).collect();
        let signed: Vec<_> = unsigned.iter().map(|bits| bits.cast_signed()).collect();
        assert_order_preserved(unsigned.iter().copied().map(Reverse).collect());
        assert_order_preserved(signed.iter().copied().map(Reverse).collect());
        assert_order_preserved(unsigned);
        assert_order_preserved(signed);
    }
}
