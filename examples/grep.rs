//! `cargo run --release --example grep -- --pattern river examples/data/text`

use mapreduce_core::prelude::*;

#[derive(clap::Args)]
struct Grep {
    /// The text to search for
    #[arg(long)]
    pattern: String,
}

/// Prints the lines that contain a pattern, in input order.
#[mapreduce(main, map_only, keyless)]
impl Grep {
    fn map(&self, line: &str) -> Option<String> {
        line.contains(&self.pattern).then(|| line.to_owned())
    }
}
