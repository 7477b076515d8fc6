use mapreduce_core::prelude::*;

#[mapreduce]
mod line_count {
    async fn map(line: &str, out: &mut Emit<String, u64>) {
        out.emit(line, 1);
    }
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
