use mapreduce_core::prelude::*;

fn words(line: &str, out: &mut Emit<String, u64>) {
    out.emit(line, 1);
}

fn count(_: &str, ones: Values<'_, u64>) -> usize {
    ones.count()
}

defmapreduce! {
    line_count,
    mapper: words,
    reducer: count,
    types: (String, u64),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
