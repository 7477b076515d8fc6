use mapreduce_core::prelude::*;

fn words(line: &str, out: &mut Emit<String, u64>) {
    out.emit(line, 1);
}

fn count(_: &u32, ones: Values<'_, u64>) -> usize {
    ones.count()
}

defmapreduce! {
    line_count,
    mapper: words,
    reducer: count,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
