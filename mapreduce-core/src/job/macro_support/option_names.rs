//! An item for each option of the job macros, so that an editor can complete and describe them.

/// Turns records into pairs.
pub mod mapper {}
/// Merges two values of one key; associative and commutative.
pub mod combiner {}
/// Turns a key and its values into results.
pub mod reducer {}
/// Sorts each key's values in ascending order.
pub mod sort_values {}
/// Skips the shuffle.
pub mod map_only {}
/// Generates `fn main`.
pub mod main {}
/// Names the output's unnamed columns: `(url, total)`.
pub mod columns {}
/// Makes the reducer's result the whole row.
pub mod keyless {}
/// Names the mapper's types: `(K, V)`, or `(K, V) -> (K2, V2)`.
pub mod types {}
/// Names the key and value that the mapper takes: `(A, B)`.
pub mod input {}
/// Chooses a key's partition: `fn(&K, parts: usize) -> usize`.
pub mod partitioner {}
/// A `clap::Args` type whose options join the command line.
pub mod params {}
/// Creates the side data once: `fn(&P) -> S` or `fn() -> S`.
pub mod setup {}
/// A `Default` type of which each worker has its own value.
pub mod state {}
