use mapreduce_core::prelude::*;

#[derive(serde::Serialize, serde::Deserialize)]
struct Length(usize);

#[mapreduce(main, combiner = combine::sum)]
fn lengths(line: &str) -> (&str, Length) {
    (line, Length(line.len()))
}
