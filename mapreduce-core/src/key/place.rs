//! The position of a field within an encoded key.

/// Whether more fields can follow this one in the encoded key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// More may follow, so no encoding is a prefix of another.
    Inner,
    /// Nothing follows, so a trailing string needs no escape or terminator.
    Last,
}
