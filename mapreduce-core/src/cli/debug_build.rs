//! Detecting an unoptimized build.
//!
//! No `cfg` gives the optimization level, and a build script would see only this crate's. The
//! generic operators are compiled in the user's crate, so each crate's code is probed at run time.

use std::hint::black_box;

/// The last line of an unoptimized build's report.
pub(super) const NOTICE: &str =
    "this is an unoptimized debug build, about 20 times slower: build with `--release`";

const PADDING_BYTES: usize = 4096;

/// Whether this is a debug build, and the crate that instantiates this function for `T` is not
/// optimized: only then does an unused array take space in a stack frame.
#[inline(never)]
pub(super) fn is_unoptimized<T>() -> bool {
    let local = 0_u8;
    let address = black_box(&raw const local).addr();
    cfg!(debug_assertions) && address.abs_diff(get_address_after_padding::<T>()) >= PADDING_BYTES
}

#[inline(never)]
fn get_address_after_padding<T>() -> usize {
    let padding = [0_u8; PADDING_BYTES];
    get_stack_address::<T>() + usize::from(padding[0])
}

#[inline(never)]
fn get_stack_address<T>() -> usize {
    let local = size_of::<T>();
    black_box(&raw const local).addr()
}
