use mapreduce_core::prelude::*;

struct Grep(String);

#[mapreduce(main)]
impl Grep {
    fn map(&self, line: &str) -> (bool, ()) {
        (line.contains(&self.0), ())
    }
}
