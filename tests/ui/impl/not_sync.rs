use mapreduce_core::prelude::*;

struct Grep(std::cell::RefCell<String>);

#[mapreduce]
impl Grep {
    fn map(&self, line: &str) -> (bool, ()) {
        (line.contains(&*self.0.borrow()), ())
    }
}

fn main() -> std::process::ExitCode {
    get_grep_job(Grep(String::new().into())).main()
}
