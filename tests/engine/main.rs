//! Jobs run through the library, checked against naive reference implementations.

mod concurrency;
mod failures;
mod harness;
mod parts;
mod properties;
