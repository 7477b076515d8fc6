use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    setup: || -> u8 { 1 },
    mapper: |line: &str, out: &mut Emit<String, u64>, _: &String| out.emit(line, 1),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
