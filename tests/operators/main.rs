//! What mappers, combiners and reducers can rely on: overflow checks, panic safety, and memory.

mod combiners;
mod emit;
#[cfg(target_os = "linux")]
mod memory;
mod overflow;
