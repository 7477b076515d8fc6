use mapreduce_core::prelude::*;

#[mapreduce(sort_values)]
mod line_count {
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
