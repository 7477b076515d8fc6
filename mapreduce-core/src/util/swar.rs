//! SWAR (SIMD within a register) checks of the short strings in keys and values.

use std::str::Utf8Error;

use super::buffer::overlapping_chunk_offsets;

const LOW_BITS: u64 = u64::MAX / 0xFF;
const TOP_BITS: u64 = 0x80 * LOW_BITS;

/// `str::from_utf8`, which goes through a short string byte by byte, after a test for ASCII.
///
/// That test takes the decoding of a `String` of 5 to 45 bytes from 44 ns to 31 ns.
#[inline]
#[expect(unsafe_code)]
pub(crate) fn to_str(bytes: &[u8]) -> Result<&str, Utf8Error> {
    if is_any_byte_flagged(bytes, |word| word) {
        return str::from_utf8(bytes);
    }
    // SAFETY: no byte has its top bit set, so all are ASCII, which is UTF-8.
    Ok(unsafe { str::from_utf8_unchecked(bytes) })
}

/// Whether any byte is 0 or 1.
#[inline(always)]
pub(crate) fn has_zero_or_one(bytes: &[u8]) -> bool {
    // Subtracting 2 sets a top bit that was clear only if some byte is below 2.
    is_any_byte_flagged(bytes, |word| word.wrapping_sub(2 * LOW_BITS) & !word)
}

/// `memchr`, without a call if the byte is among the first eight.
#[inline(always)]
pub(crate) fn find(byte: u8, bytes: &[u8]) -> Option<usize> {
    if let Some(head) = bytes.first_chunk() {
        let word = u64::from_le_bytes(*head) ^ (u64::from(byte) * LOW_BITS);
        // Only the lowest flag is exact, and only it is used.
        let zeros = word.wrapping_sub(LOW_BITS) & !word & TOP_BITS;
        if zeros != 0 {
            return Some(zeros.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr(byte, bytes)
}

/// Whether `flag` sets any byte's top bit, given words that hold all of `bytes` and nothing else.
///
/// Bytes repeat to fill a word, so none are left over to loop on.
#[inline(always)]
fn is_any_byte_flagged(bytes: &[u8], flag: impl Fn(u64) -> u64) -> bool {
    let word = |chunk: &[u8; 8]| flag(u64::from_le_bytes(*chunk));
    let read_half_word = |chunk: &[u8; 4]| u64::from(u32::from_le_bytes(*chunk));
    let flags = if let Some(starts) = overlapping_chunk_offsets(bytes.len()) {
        let flag_chunk = |offset| {
            bytes[offset..offset + 16]
                .as_chunks()
                .0
                .iter()
                .fold(0, |flags, chunk| flags | word(chunk))
        };
        starts
            .into_iter()
            .fold(0, |flags, offset| flags | flag_chunk(offset))
    } else if let Some(last) = bytes.last_chunk() {
        let (words, _) = bytes.as_chunks();
        words
            .iter()
            .fold(word(last), |flags, next| flags | word(next))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        flag(read_half_word(first) << 32 | read_half_word(last))
    } else if let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) {
        let all = read_half_word(&[first, bytes[bytes.len() / 2], last, last]);
        flag(all << 32 | all)
    } else {
        0
    };
    flags & TOP_BITS != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_position_of_every_length_is_checked() {
        for len in 0..70 {
            for position in 0..len {
                for special_byte in [0, 1, 2, 0x7F, 0x80, 0xFF] {
                    let mut bytes = vec![b'a'; len];
                    bytes[position] = special_byte;
                    assert_eq!(to_str(&bytes), str::from_utf8(&bytes));
                    assert_eq!(has_zero_or_one(&bytes), special_byte < 2);
                    assert_eq!(find(special_byte, &bytes), Some(position));
                }
            }
        }
    }
}
