use mapreduce_core::prelude::*;

defmapreduce!(lengths, mapper: |line: &str| -> (&str, usize) { (line, line.len()) });
defmapreduce!(halves, mapper: |line: &str, length: f64| -> (&str, f64) { (line, length / 2.0) });

fn main() {
    let _ = get_lengths_job().then(get_halves_job());
}
