use mapreduce_core::prelude::*;

defmapreduce! {
    tally,
    mapper: |line, out: &mut Emit<String, u64>| out.emit(line, 1),
}

fn main() -> std::process::ExitCode {
    get_tally_job().main()
}
