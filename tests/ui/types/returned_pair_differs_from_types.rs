use mapreduce_core::prelude::*;

fn whole(line: &str) -> (&str, u64) {
    (line, 1)
}

defmapreduce! {
    line_count,
    mapper: whole,
    types: (String, i64),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
