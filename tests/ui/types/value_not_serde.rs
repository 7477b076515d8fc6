use mapreduce_core::prelude::*;

struct Seen;

defmapreduce! {
    line_count,
    mapper: |line: &str, out: &mut Emit<String, Seen>| out.emit(line, Seen),
    reducer: |_: &str, seen: Values<'_, Seen>| -> usize { seen.count() },
}

fn main() {
    let _ = get_line_count_job();
}
