use mapreduce_core::prelude::*;

fn words(line: &str, out: &mut Emit<String, u64>) {
    out.emit(line, 1);
}

fn flip(word: &str, ones: Values<'_, u64>, out: &mut Emit<usize, String>) {
    out.emit(ones.count(), word.to_owned());
}

defmapreduce! {
    line_count,
    mapper: words,
    reducer: flip,
    types: (String, u64),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
