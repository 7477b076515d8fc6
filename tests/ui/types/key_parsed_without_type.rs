use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str, out: &mut Emit<u64, u64>| out.emit(line.parse()?, 1),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
