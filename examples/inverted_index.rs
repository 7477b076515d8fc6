//! `cargo run --release --example inverted_index -- examples/data/text`

use mapreduce_core::combine::Distinct;
use mapreduce_core::prelude::*;

defmapreduce! {
    /// Lists the files that each word occurs in.
    inverted_index,
    mapper: |line: &str, out: &mut Emit<String, Distinct<String>>| {
        let file = out.origin().path;
        for word in line.split_ascii_whitespace() {
            out.emit(word, file.to_string().into());
        }
    },
    combiner: combine::merge,
}

fn main() -> std::process::ExitCode {
    get_inverted_index_job().main()
}
