use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    maper: |line: &str, state: &mut Emit<String, u64>| state.emit(line, 1),
    combiner: combine::sum,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
