use mapreduce_core::prelude::*;

struct Grep(String);

#[mapreduce]
impl Grep {}

fn main() -> std::process::ExitCode {
    get_grep_job(Grep("a".into())).main()
}
