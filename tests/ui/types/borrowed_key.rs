use mapreduce_core::prelude::*;

defmapreduce! {
    tally,
    mapper: |line: &str, out: &mut Emit<&str, u64>| out.emit(line, 1),
}

fn main() -> std::process::ExitCode {
    get_tally_job().main()
}
