use mapreduce_core::prelude::*;

#[derive(serde::Serialize, serde::Deserialize)]
struct Length(usize);

fn add(left: Length, right: Length) -> Length {
    Length(left.0 + right.0)
}

#[mapreduce(main, combiner = add)]
fn lengths(line: &str) -> (&str, Length) {
    (line, Length(line.len()))
}
