use mapreduce_core::prelude::*;

#[mapreduce]
mod line_count {
    fn map(line: &str) {
        println!("{line}");
    }
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
