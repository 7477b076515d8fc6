use mapreduce_core::prelude::*;

#[mapreduce(main, keyless)]
fn line_count(line: &str) -> (&str, u64) {
    (line, 1)
}
