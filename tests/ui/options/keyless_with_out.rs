use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line, 1),
    map_only,
    keyless,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
