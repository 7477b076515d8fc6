// errors: 3
use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: async |line: &str| (line, 1),
    combine: combine::sum,
    reducer: |values: Values<u64>| values.count(),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
