//! `cargo run --release --example word_count -- examples/data/text`

use mapreduce_core::prelude::*;

/// Counts words.
#[mapreduce(main, combiner = combine::sum)]
fn word_count(line: &str) -> impl Iterator<Item = (&str, u64)> {
    line.split_ascii_whitespace().map(|word| (word, 1))
}
