use mapreduce_core::prelude::*;

#[mapreduce(main, combiner = (combine::sum, combine::max))]
fn lengths(line: &str) -> (&str, (usize, usize, usize)) {
    (line, (1, line.len(), line.len()))
}
