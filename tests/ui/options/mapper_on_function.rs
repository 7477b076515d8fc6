use mapreduce_core::prelude::*;

#[mapreduce(mapper = line_count)]
fn line_count(line: &str) -> (&str, u64) {
    (line, 1)
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
