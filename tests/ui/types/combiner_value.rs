use mapreduce_core::prelude::*;

defmapreduce! {
    tally,
    mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line, 1),
    combiner: |total: &mut i64, one: i64| *total += one,
}

fn main() -> std::process::ExitCode {
    get_tally_job().main()
}
