use mapreduce_core::prelude::*;

defmapreduce! {
    line_count,
    state: std::rc::Rc<u8>,
    mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line, 1),
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
