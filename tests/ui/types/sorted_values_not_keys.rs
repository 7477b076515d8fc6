use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str| -> (&str, serde_json::Value) { (line, line.into()) },
    sort_values,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
