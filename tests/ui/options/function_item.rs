use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: fn map(line: &str) {},
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
