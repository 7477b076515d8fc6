use mapreduce_core::prelude::*;

#[mapreduce]
mod line_count {
    fn map<T: AsRef<str>>(line: T, out: &mut Emit<String, u64>) {
        out.emit(line.as_ref(), 1);
    }
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
