//! `cargo run --release --example sort -- examples/data/text`

use mapreduce_core::prelude::*;

defmapreduce! {
    /// Sorts lines by their bytes, keeping duplicates.
    sort,
    mapper: |line: &[u8], out: &mut Emit<Vec<u8>, ()>| out.emit(line, ()),
}

fn main() -> std::process::ExitCode {
    get_sort_job().main()
}
