use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str| -> (&str, f64) { (line, 0.1) },
    combiner: combine::sum,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
