use mapreduce_core::prelude::*;

#[derive(Combine)]
struct Totals<'a>(#[combine(max)] &'a str);

fn main() {
    let _ = Totals::combine;
}
