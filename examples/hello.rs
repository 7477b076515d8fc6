//! `cargo run --release --example hello -- examples/data/scores.txt`

use mapreduce_core::prelude::*;

fn hello_map(key: &str, value: &str, out: &mut Emit<String, i64>) -> JobResult {
    out.emit(key, value.parse()?);
    Ok(())
}

fn hello_reduce(key: &str, values: Values<'_, i64>, out: &mut Emit<String, i64>) {
    out.emit(key, values.sum());
}

defmapreduce! {
    /// Sums `key<TAB>integer` lines by key.
    hello,
    mapper: hello_map,
    reducer: hello_reduce,
}

fn main() -> std::process::ExitCode {
    get_hello_job().main()
}
