use mapreduce_core::prelude::*;

#[mapreduce]
struct LineCount;

fn main() {}
