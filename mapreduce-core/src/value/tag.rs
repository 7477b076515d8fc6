//! The byte that starts each encoded value. Numbers that follow it are little-endian.
//!
//! A tuple is a sequence, and a newtype struct is its content. A struct is a map by name, or a
//! sequence by position. A unit variant is its name or index; any other is a map of one entry from
//! that to its content.

/// Tags below this are the integer itself.
pub(super) const SMALL_LIMIT: u8 = 0x80;

// Each of these starts a range of 32 tags, which holds the length. The last of the range stands
// for a longer one, which follows as an integer.
pub(super) const STR: u8 = 0x80;
pub(super) const SEQ: u8 = 0xA0;
pub(super) const MAP: u8 = 0xC0;
pub(super) const LONG: u8 = 0x1F;

// Each of these starts a range of 8 tags, for an integer of 1 to 8 bytes.
pub(super) const POSITIVE: u8 = 0xE0;
/// The bytes are those of the integer's complement.
pub(super) const NEGATIVE: u8 = 0xE8;

pub(super) const U128: u8 = 0xF0;
pub(super) const I128: u8 = 0xF1;
pub(super) const F32: u8 = 0xF2;
pub(super) const F64: u8 = 0xF3;
pub(super) const FALSE: u8 = 0xF4;
pub(super) const TRUE: u8 = 0xF5;
/// The length follows as an integer.
pub(super) const BYTES: u8 = 0xF6;

pub(super) const UNIT: u8 = 0xFD;
pub(super) const NONE: u8 = 0xFE;
/// Written only before these last three tags. Any other `Some` is its content alone.
pub(super) const SOME: u8 = 0xFF;

/// The name of a newtype struct that serializes as a rounded summary in human-readable formats, and
/// as its full state, in bytes, in others. Inside it, the encoder reports itself as not
/// human-readable.
pub(crate) const WHOLE_STATE: &str = "$mapreduce::WholeState";
