use mapreduce_core::prelude::*;

fn length(line: &str) -> usize {
    line.len()
}

defmapreduce! {
    line_count,
    mapper: length,
    types: (usize, u64),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
