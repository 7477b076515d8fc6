use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line.len(), 1),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
