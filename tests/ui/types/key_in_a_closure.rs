use mapreduce_core::prelude::*;

struct Length(usize);

defmapreduce! {
    line_count,
    mapper: |line: &str, out: &mut Emit<Length, u64>| out.emit(Length(line.len()), 1),
    combiner: combine::sum,
}

fn main() {
    let _ = get_line_count_job();
}
