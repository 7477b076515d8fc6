//! `cargo run --release --example top_words -- examples/data/text --stop-words examples/data/stop_words.txt --top 3`

use std::cmp::Reverse;
use std::collections::HashSet;

use mapreduce_core::SideFile;
use mapreduce_core::prelude::*;

#[derive(clap::Args)]
struct Params {
    /// A file of words to leave out
    #[arg(long, value_name = "FILE")]
    stop_words: SideFile,
    /// How many words to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

/// Lists the most frequent words, other than the stop words.
#[mapreduce(params = Params, combiner = combine::sum)]
mod top_words {
    fn setup(params: &Params) -> JobResult<HashSet<String>> {
        let text = params.stop_words.read_to_string()?;
        Ok(text.split_ascii_whitespace().map(String::from).collect())
    }

    fn map(line: &str, out: &mut Emit<String, u64>, stop_words: &HashSet<String>) {
        for word in line.split_ascii_whitespace() {
            if !stop_words.contains(word) {
                out.emit(word, 1);
            }
        }
    }
}

#[mapreduce(params = Params, sort_values)]
mod ranking {
    type Ranked = (Reverse<u64>, String);

    fn map(word: String, count: u64) -> ((), Ranked) {
        ((), (Reverse(count), word))
    }

    fn reduce(_: (), words: Values<'_, Ranked>, out: &mut Emit<String, u64>, params: &Params) {
        for (Reverse(count), word) in words.take(params.top) {
            out.emit(word, count);
        }
    }
}

fn main() -> std::process::ExitCode {
    get_top_words_job().then(get_ranking_job()).main()
}
