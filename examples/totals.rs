//! `cargo run --release --example totals -- examples/data/visits.csv`

use mapreduce_core::combine::Mean;
use mapreduce_core::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Visit<'a> {
    url: &'a str,
    #[serde(rename = "revenue_cents")]
    cents: u64,
}

#[derive(Combine, Serialize, Deserialize)]
struct Totals {
    #[combine(sum)]
    cents: u64,
    #[combine(max)]
    largest: u64,
    #[combine(sum)]
    mean: Mean,
}

/// Finds the total, largest and mean revenue of each URL.
#[mapreduce(main, combiner = Totals::combine, columns = (url))]
fn totals(Visit { url, cents }: Visit<'_>) -> (&str, Totals) {
    (
        url,
        Totals {
            cents,
            largest: cents,
            mean: cents.into(),
        },
    )
}
