use mapreduce_core::prelude::*;

fn swap(word: &str, count: u64) -> (u64, String) {
    (count, word.to_owned())
}

defmapreduce! {
    line_count,
    mapper: swap,
    input: (String, i64),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
