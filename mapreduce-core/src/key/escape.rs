//! Escaping for byte strings that are not the last field of a key.
//!
//! Such a string ends with `00`. Inside it, `00` becomes `01 01` and `01` becomes `01 02`, which
//! keeps the order. Text seldom holds either, so the usual cost is one scan and one more byte.

use std::borrow::Cow;

use super::place::Place;
use crate::util::buffer::{ByteBuf, copy};
use crate::util::swar::has_zero_or_one as needs_escape;

pub(crate) const END: u8 = 0;
const ESCAPE: u8 = 1;

#[inline(always)]
pub(crate) fn encode(bytes: &[u8], out: &mut ByteBuf, position: Place) {
    match position {
        Place::Last => out.extend(bytes),
        Place::Inner => encode_inner(bytes, out),
    }
}

#[inline]
fn encode_inner(bytes: &[u8], out: &mut ByteBuf) {
    if needs_escape(bytes) {
        return encode_escaped(bytes, out);
    }
    let destination = out.spare_capacity_mut(bytes.len() + 1);
    copy(destination, bytes);
    destination[bytes.len()] = END;
    out.advance(bytes.len() + 1);
}

/// Escapes `out[start..]` in place and appends [`END`], as [`Place::Inner`] requires.
#[inline]
pub(super) fn escape_and_terminate(out: &mut ByteBuf, start: usize) {
    let raw = &out.as_slice()[start..];
    if needs_escape(raw) {
        let raw = raw.to_vec();
        out.truncate(start);
        encode_escaped(&raw, out);
    } else {
        out.push(END);
    }
}

#[cold]
fn encode_escaped(bytes: &[u8], out: &mut ByteBuf) {
    for &byte in bytes {
        match byte {
            END | ESCAPE => out.extend(&[ESCAPE, byte + 1]),
            _ => out.push(byte),
        }
    }
    out.push(END);
}

/// Undoes the escapes; `None` for an invalid one. `xor_mask` is `0xFF` in a field that sorts in
/// descending order, whose bits are stored inverted, and otherwise 0.
#[inline]
pub(crate) fn unescape(escaped: &[u8], xor_mask: u8) -> Option<Cow<'_, [u8]>> {
    if xor_mask == 0 && !needs_escape(escaped) {
        return Some(Cow::Borrowed(escaped));
    }
    unescape_owned(escaped, xor_mask).map(Cow::Owned)
}

fn unescape_owned(escaped: &[u8], xor_mask: u8) -> Option<Vec<u8>> {
    let mut raw = Vec::with_capacity(escaped.len());
    let mut bytes = escaped.iter().map(|byte| byte ^ xor_mask);
    while let Some(byte) = bytes.next() {
        raw.push(match byte {
            ESCAPE => bytes.next().filter(|next| matches!(next, 1 | 2))? - 1,
            _ => byte,
        });
    }
    Some(raw)
}
