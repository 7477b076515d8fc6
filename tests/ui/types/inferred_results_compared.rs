// errors: 3
use mapreduce_core::prelude::*;

fn map_line(line: &str) -> (&str, u64) {
    (line, 1)
}

defmapreduce!(line_count, mapper: map_line);

fn main() {
    let results = get_line_count_job().run_on(["a"]).unwrap();
    assert_eq!(results, [("a".to_owned(), 1)]);
}
