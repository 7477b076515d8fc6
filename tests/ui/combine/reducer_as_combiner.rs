use mapreduce_core::prelude::*;

fn add(_: &str, lengths: Values<'_, usize>) -> usize {
    lengths.sum()
}

#[mapreduce(main, combiner = add)]
fn lengths(line: &str) -> (&str, usize) {
    (line, line.len())
}
