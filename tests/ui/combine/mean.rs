use mapreduce_core::prelude::*;

#[mapreduce(main, combiner = combine::mean)]
fn lengths(line: &str) -> (&str, usize) {
    (line, line.len())
}
