//! `cargo run --release --example hello_inline -- examples/data/scores.txt`

use mapreduce_core::prelude::*;

defmapreduce! {
    /// Sums `key<TAB>integer` lines by key.
    hello,
    mapper: |key: &str, value: &str, out: &mut Emit<String, i64>| {
        out.emit(key, value.parse()?);
    },
    reducer: |key: &str, values: Values<'_, i64>, out: &mut Emit<String, i64>| {
        out.emit(key, values.sum());
    },
}

fn main() -> std::process::ExitCode {
    get_hello_job().main()
}
