//! Selecting the widest vector instructions that the processor has.
#![cfg_attr(
    target_arch = "x86_64",
    expect(unsafe_code, reason = "vector code is chosen at run time")
)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
pub(crate) mod ops;

use self::ops::{Kernel, Portable};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum InstructionSet {
    Portable,
    Avx2,
    Avx512,
}

/// Runs `kernel` with the widest supported instruction set up to `limit`, and returns that set too.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn dispatch<K: Kernel>(kernel: K, limit: InstructionSet) -> (K::Output, InstructionSet) {
    #[cfg(target_arch = "x86_64")]
    if limit >= InstructionSet::Avx512 && avx512::is_supported() && avx2::is_supported() {
        // SAFETY: the processor has every feature that `run` is compiled for.
        return (unsafe { avx512::run(kernel) }, InstructionSet::Avx512);
    } else if limit >= InstructionSet::Avx2 && avx2::is_supported() {
        // SAFETY: as above.
        return (unsafe { avx2::run(kernel) }, InstructionSet::Avx2);
    }
    (kernel.run(Portable), InstructionSet::Portable)
}
