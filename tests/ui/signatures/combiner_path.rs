use mapreduce_core::prelude::*;

fn words(line: &str, out: &mut Emit<String, u64>) {
    out.emit(line, 1);
}

fn add(a: u32, b: u32) -> u32 {
    a + b
}

defmapreduce! {
    line_count,
    mapper: words,
    combiner: add,
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
