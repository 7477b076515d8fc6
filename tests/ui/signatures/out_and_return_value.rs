use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    mapper: |line: &str, _: &mut Emit<String, u64>| line.len(),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
