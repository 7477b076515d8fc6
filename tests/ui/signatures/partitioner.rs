use mapreduce_core::prelude::*;

fn words(line: &str, out: &mut Emit<String, u64>) {
    out.emit(line, 1);
}

defmapreduce! {
    tally,
    mapper: words,
    partitioner: |word| word.len(),
}

fn main() -> std::process::ExitCode {
    get_tally_job().main()
}
