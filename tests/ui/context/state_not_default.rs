use mapreduce_core::prelude::*;

struct Buffer;

defmapreduce! {
    tally,
    state: Buffer,
    mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line, 1),
}

fn main() -> std::process::ExitCode {
    get_tally_job().main()
}
