//! Keys order as `Ord` does, and the built-in combiners are associative and commutative.

mod combiners;
mod derived;
mod forms;
mod jobs;
mod laws;
mod order;
mod sketches;
mod sums;
