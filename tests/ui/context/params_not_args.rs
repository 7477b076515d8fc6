use mapreduce_core::prelude::*;

struct Limits;

defmapreduce! {
    line_count,
    params: Limits,
    mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line, 1),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
