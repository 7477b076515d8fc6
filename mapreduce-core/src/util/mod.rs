//! General-purpose code that is independent of jobs.

pub(crate) mod buffer;
pub(crate) mod os_hints;
pub(crate) mod panic;
pub(crate) mod parallel;
pub(crate) mod process;
pub(crate) mod reorder_buffer;
pub(crate) mod swar;
pub(crate) mod temp;
#[cfg(test)]
pub(crate) mod testing;
pub(crate) mod tuples;
pub(crate) mod units;
