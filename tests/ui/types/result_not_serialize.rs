use mapreduce_core::prelude::*;

struct Seen;

defmapreduce! {
    line_count,
    mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line, 1),
    reducer: |_: &str, _: Values<'_, u64>| -> Seen { Seen },
}

fn main() {
    let _ = get_line_count_job();
}
