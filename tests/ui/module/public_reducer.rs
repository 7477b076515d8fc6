use mapreduce_core::prelude::*;

#[mapreduce]
mod line_count {
    pub fn map(line: &str) -> (&str, u64) {
        (line, 1)
    }

    pub fn reducer(_: &str, counts: Values<'_, u64>) -> u64 {
        counts.sum()
    }
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
