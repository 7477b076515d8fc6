use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str| -> (std::collections::HashSet<char>, ()) { (line.chars().collect(), ()) },
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
