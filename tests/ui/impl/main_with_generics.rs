use mapreduce_core::prelude::*;

struct Grep<T>(String, T);

#[mapreduce(main)]
impl<T> Grep<T> {
    fn map(&self, line: &str) -> (bool, ()) {
        (line.contains(&self.0), ())
    }
}
