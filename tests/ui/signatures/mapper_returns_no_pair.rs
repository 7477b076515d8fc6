use mapreduce_core::prelude::*;

defmapreduce! {
    tally,
    mapper: |line: &str| line.len(),
}

fn main() -> std::process::ExitCode {
    get_tally_job().main()
}
