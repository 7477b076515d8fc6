//! Values, and their binary encoding in the shuffle.
//!
//! Every type that round-trips through JSON must round-trip here, and plain data must be fast. So
//! the format is self-describing, with a tag byte that also holds small integers and lengths
//! ([`tag`]), and it lays out serde's data model as JSON does. It reports itself as human-readable,
//! because serde's buffer behind `flatten` and `untagged` always does, and a type such as `IpAddr`
//! must get the same answer when it is written and when it is read.
//!
//! Fields and variants are encoded by name or by position. Names are always correct. Positions are
//! faster, and are used once [`probe`] has shown that they are correct for the type. The decoder
//! reads both.

pub(crate) mod codec;
pub(crate) mod decoder;
mod encoder;
mod error;
mod probe;
mod sampler;
pub(crate) mod show;
pub(crate) mod tag;
#[cfg(test)]
mod tests;
mod traits;

pub use self::traits::Value;
