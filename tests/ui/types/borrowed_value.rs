use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str, out: &mut Emit<usize, &str>| out.emit(line.len(), line),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
