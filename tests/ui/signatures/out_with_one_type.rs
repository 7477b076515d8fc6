use mapreduce_core::prelude::*;

#[derive(serde::Serialize)]
struct Row(usize);

#[mapreduce(map_only)]
fn line_count(line: &str, out: &mut Emit<Row>) {
    out.emit(Row(line.len()));
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
