//! `cargo run --release --example custom_sink -- examples/data/text`

use mapreduce_core::Sink;
use mapreduce_core::prelude::*;

defmapreduce! {
    /// Charts the lengths of words.
    word_lengths,
    mapper: |line: &str, out: &mut Emit<usize, u64>| {
        line.split_ascii_whitespace().for_each(|word| out.emit(word.chars().count(), 1))
    },
    combiner: combine::sum,
}

/// Draws a bar for each pair, once the job has succeeded.
#[derive(Default)]
struct Chart {
    bars: Vec<(usize, u64)>,
}

impl Sink<usize, u64> for Chart {
    fn write(&mut self, length: usize, count: u64) -> JobResult {
        self.bars.push((length, count));
        Ok(())
    }

    fn commit(self) -> JobResult {
        let longest = self.bars.iter().map(|bar| bar.1).max().unwrap_or(1);
        for (length, count) in self.bars {
            let bar = "#".repeat((40 * count).div_ceil(longest).try_into()?);
            println!("{length:3} {bar} {count}");
        }
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    get_word_lengths_job().send_to(Chart::default()).main()
}
