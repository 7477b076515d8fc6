use mapreduce_core::prelude::*;

#[mapreduce]
fn line_count(line: &str) -> impl IntoIterator<Item = (u64, ())> {
    line.parse().map(|number| (number, ()))
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
