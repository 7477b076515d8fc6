use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line, 1),
    reducer: combine::sum,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
