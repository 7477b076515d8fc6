use mapreduce_core::prelude::*;

#[derive(clap::Args)]
struct Options {
    pattern: String,
}

#[mapreduce(main, params = Options)]
fn grep(options: &Options, line: &str) -> (bool, ()) {
    (line.contains(&options.pattern), ())
}
