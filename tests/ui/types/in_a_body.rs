use mapreduce_core::prelude::*;

defmapreduce! {
    tally,
    mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line, line),
}

fn main() -> std::process::ExitCode {
    get_tally_job().main()
}
