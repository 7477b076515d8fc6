use mapreduce_core::prelude::*;

fn words(line: &str, out: &mut Emit<String, u64>) {
    out.emit(line, 1);
}

defmapreduce! {
    tally,
    mapper: words,
    params: (),
    setup: |_: &(), limit: u8| limit,
}

fn main() -> std::process::ExitCode {
    get_tally_job().main()
}
