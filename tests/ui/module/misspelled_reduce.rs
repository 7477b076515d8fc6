use mapreduce_core::prelude::*;

#[mapreduce]
mod line_count {
    fn map(line: &str, out: &mut Emit<String, u64>) {
        out.emit(line, 1);
    }

    fn reducer(_: &str, ones: Values<'_, u64>) -> u64 {
        ones.sum()
    }
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
