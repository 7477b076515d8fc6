//! The Rust in the manual, as doctests. They are here so that the published crates need no file from
//! outside themselves.

#![cfg(doctest)]

#[doc = include_str!("../../docs/checking.md")]
mod checking {}

#[doc = include_str!("../../docs/declaring-jobs.md")]
mod declaring_jobs {}

#[doc = include_str!("../../docs/flows.md")]
mod flows {}

#[doc = include_str!("../../docs/input.md")]
mod input {}

#[doc = include_str!("../../docs/keys-and-values.md")]
mod keys_and_values {}

#[doc = include_str!("../../docs/from-java.md")]
mod from_java {}

#[doc = include_str!("../../README.md")]
mod readme {}
