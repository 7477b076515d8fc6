use mapreduce_core::prelude::*;

struct Seen;

defmapreduce! {
    line_count,
    mapper: |key: &str, _: Seen| -> (&str, ()) { (key, ()) },
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
