use mapreduce_core::prelude::*;

#[mapreduce(combiner = combine::sum)]
mod line_count {
    fn map(line: &str, out: &mut Emit<String, u64>) {
        out.emit(line, 1);
    }

    fn combine(total: &mut u64, one: u64) {
        *total += one;
    }
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
