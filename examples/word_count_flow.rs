//! `cargo run --release --example word_count_flow -- examples/data/text`

use mapreduce_core::prelude::*;
use regex::Regex;

fn main() -> std::process::ExitCode {
    let spaces = Regex::new("[[:space:]]+").expect("the pattern is valid");
    let words: Flow<String, ()> = Flow::lines("text", move |line, out| {
        for word in spaces.split(line).filter(|word| !word.is_empty()) {
            out.emit(word, ());
        }
    });
    let counts = words.group().count();
    counts.into_job().about("Counts words.").main()
}
