//! `cargo run --release --example bigram_count -- examples/data/text`

use mapreduce_core::prelude::*;

/// Counts the pairs of adjacent words in a line.
#[mapreduce(combiner = combine::sum)]
mod bigram_count {
    fn map(line: &str, out: &mut Emit<(String, String), u64>) {
        let mut previous = None;
        for second in line.split_ascii_whitespace() {
            if let Some(first) = previous.replace(second) {
                out.emit((first, second), 1);
            }
        }
    }
}

fn main() -> std::process::ExitCode {
    get_bigram_count_job().main()
}
