use mapreduce_core::prelude::*;

fn words(line: &str, out: &mut Emit<String, u64>) {
    out.emit(line, 1);
}

defmapreduce! {
    line_count,
    mapper: words,
    reducer: |_: &str, ones: Vec<u64>| ones.len(),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
