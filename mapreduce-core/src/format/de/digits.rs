//! Parsing decimal integers, with no branch on the digit count.
#![cfg_attr(
    target_arch = "x86_64",
    expect(
        unsafe_code,
        reason = "a third of the instructions of the portable code"
    )
)]

use std::hint::select_unpredictable;

const MAX_DIGITS: usize = 16;

/// The 16 bytes from index `count` mask the last `count` bytes of a window.
const SUFFIX_MASKS: &[u8; 2 * MAX_DIGITS] = b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\
    \xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";

/// The value of `bytes[start..end]`, if that is 1 to 16 digits. It is also `None` near the start of
/// `bytes`, because the 16 bytes before `end` are read.
#[inline(always)]
pub(super) fn parse_digits(bytes: &[u8], start: usize, end: usize) -> Option<i64> {
    let count = end.wrapping_sub(start);
    if count.wrapping_sub(1) >= MAX_DIGITS {
        return None;
    }
    let window = u128::from_le_bytes(
        *bytes
            .get(end.wrapping_sub(MAX_DIGITS)..end)?
            .first_chunk()?,
    );
    let mask = u128::from_le_bytes(*SUFFIX_MASKS[count..].first_chunk()?);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is part of every x86-64 processor.
    let value = unsafe { parse_window_sse2(window, mask) };
    #[cfg(not(target_arch = "x86_64"))]
    let value = parse_window_swar(window, mask);
    value.map(u64::cast_signed)
}

/// As [`parse_digits`], with an optional minus sign. It is `None` for `-0`, which no unsigned type takes.
#[inline(always)]
pub(super) fn parse_signed_digits(bytes: &[u8], start: usize, end: usize) -> Option<i64> {
    let is_negative = bytes.get(start) == Some(&b'-');
    let magnitude = parse_digits(bytes, start + usize::from(is_negative), end)?;
    (magnitude >= i64::from(is_negative))
        .then(|| select_unpredictable(is_negative, -magnitude, magnitude))
}

#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "sse2")]
fn parse_window_sse2(window: u128, mask: u128) -> Option<u64> {
    use std::arch::x86_64::*;

    let [window, mask] =
        [window, mask].map(|bits| _mm_set_epi64x((bits >> 64) as i64, bits as i64));
    let digits = _mm_and_si128(_mm_xor_si128(window, _mm_set1_epi8(0x30)), mask);
    if _mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x76))) != 0 {
        return None;
    }
    let pairs = _mm_srli_epi16::<8>(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)));
    let fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    let eights = _mm_madd_epi16(
        _mm_packs_epi32(fours, fours),
        _mm_set1_epi32(1 << 16 | 10_000),
    );
    let eights = _mm_cvtsi128_si64(eights).cast_unsigned();
    Some(u64::from(eights as u32) * 100_000_000 + (eights >> 32))
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn parse_window_swar(window: u128, mask: u128) -> Option<u64> {
    const LOW_BITS: u64 = u64::from_ne_bytes([1; 8]);
    let parse_word = |word: u64, mask: u64| {
        let digits = (word ^ (LOW_BITS * 0x30)) & mask;
        if (digits | digits.wrapping_add(LOW_BITS * 0x76)) & (LOW_BITS * 0x80) != 0 {
            return None;
        }
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
        Some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
    };
    let low = parse_word((window >> 64) as u64, (mask >> 64) as u64)?;
    Some(parse_word(window as u64, mask as u64)? * 100_000_000 + low)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing::seeded_config;

    proptest! {
        #![proptest_config(seeded_config(2000))]

        #[test]
        fn sse2_and_swar_match_str_parse(
            prefix: [u8; MAX_DIGITS],
            cell in "[0-9]{0,9}[0-9/:é ]?[0-9]{0,9}",
        ) {
            let bytes = [&prefix, cell.as_bytes()].concat();
            let expected = cell.parse().ok().filter(|_| cell.len() <= MAX_DIGITS);
            prop_assert_eq!(parse_digits(&bytes, MAX_DIGITS, bytes.len()), expected);
            let negative = [&prefix[..], b"-", cell.as_bytes()].concat();
            let negated = expected.filter(|&value| value != 0).map(|value: i64| -value);
            prop_assert_eq!(parse_signed_digits(&negative, MAX_DIGITS, negative.len()), negated);
            if (1..=MAX_DIGITS).contains(&cell.len()) {
                let window = u128::from_le_bytes(*bytes.last_chunk().unwrap());
                let mask = u128::MAX << (8 * (MAX_DIGITS - cell.len()));
                prop_assert_eq!(parse_window_swar(window, mask).map(u64::cast_signed), expected);
            }
        }
    }
}
