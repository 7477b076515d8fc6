use mapreduce_core::prelude::*;

struct Grep(String);

#[mapreduce(main, params = ())]
impl Grep {
    fn map(&self, line: &str) -> (bool, ()) {
        (line.contains(&self.0), ())
    }
}
