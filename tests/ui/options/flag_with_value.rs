use mapreduce_core::prelude::*;

fn words(line: &str, out: &mut Emit<String, u64>) {
    out.emit(line, 1);
}

defmapreduce! {
    line_count,
    mapper: words,
    sort_values: false,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
