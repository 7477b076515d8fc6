use mapreduce_core::prelude::*;

defmapreduce!(lengths, mapper: |line: &str| -> (&str, usize) { (line, line.len()) });

fn main() {
    let _ = Flow::source("text", get_lengths_job()).then(get_lengths_job());
}
