use mapreduce_core::prelude::*;

struct Grep(String);

#[mapreduce]
impl Grep {
    fn map(&mut self, line: &str) -> (bool, ()) {
        (line.contains(&self.0), ())
    }
}

fn main() -> std::process::ExitCode {
    get_grep_job(Grep("a".into())).main()
}
