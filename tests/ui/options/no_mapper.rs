use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    combiner: combine::sum,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
