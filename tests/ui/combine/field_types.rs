// errors: 4
use mapreduce_core::prelude::*;

#[derive(Combine)]
struct Totals {
    #[combine(sum)]
    float: f64,
    #[combine(merge)]
    integer: u64,
    #[combine(max)]
    unordered: combine::Mean,
    #[combine(with = str::len)]
    text: String,
}

fn main() {
    let _ = Totals::combine;
}
