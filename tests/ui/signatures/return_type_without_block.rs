use mapreduce_core::prelude::*;

defmapreduce! {
    tally,
    mapper: |line: &str| -> (&str, u64) (line, 1),
}

fn main() -> std::process::ExitCode {
    get_tally_job().main()
}
