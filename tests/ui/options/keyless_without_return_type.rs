use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str| line.len(),
    map_only,
    keyless,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
