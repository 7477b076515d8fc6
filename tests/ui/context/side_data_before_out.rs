use mapreduce_core::prelude::*;

#[mapreduce(setup = || -> Vec<String> { Vec::new() })]
fn line_count(line: &str, skipped: &Vec<String>, out: &mut Emit<String, usize>) {
    out.emit(line, skipped.len());
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
