// errors: 7
use mapreduce_core::prelude::*;

#[derive(Combine)]
#[combine(sum)]
struct Totals {
    missing: u64,
    #[combine(total)]
    unknown: u64,
    #[combine(min, max)]
    two: u64,
    #[combine(mean)]
    mean: f64,
    #[combine(count)]
    count: u64,
    #[combine(with = "std::cmp::max")]
    quoted: u64,
}

fn main() {
    let _ = Totals::combine;
}
