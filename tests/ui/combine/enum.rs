use mapreduce_core::prelude::*;

#[derive(Combine)]
enum Totals {
    Count(u64),
}

fn main() {
    let _ = Totals::combine;
}
