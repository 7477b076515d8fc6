//! Finding the records in a slice of bytes, 64 bytes at a time.
//!
//! A scanner appends complete records to a [`TextIndex`](crate::batch::text_index::TextIndex) and
//! returns where it stopped, so that the caller can read more bytes and resume there. A line ends in
//! LF, CRLF or CR.

pub(crate) mod lines;
pub(super) mod simd;
pub(crate) mod window;
