// errors: 2
// The macro cannot name the type, so it cannot add a bound that suppresses the second error.
use mapreduce_core::prelude::*;

struct Length(usize);

fn lengths(_: &str, _: &mut Emit<Length, u64>) {}

defmapreduce! {
    line_count,
    mapper: lengths,
    combiner: combine::sum,
}

fn main() {
    let _ = get_line_count_job();
}
