//! `cargo run --release --example revenue_by_url -- examples/data/visits.csv`

use mapreduce_core::prelude::*;

#[derive(serde::Deserialize)]
struct Visit<'a> {
    url: &'a str,
    revenue_cents: u64,
}

/// Totals the revenue of each URL.
#[mapreduce(combiner = combine::sum)]
mod revenue_by_url {
    fn map(visit: Visit<'_>, out: &mut Emit<String, u64>) {
        out.emit(visit.url, visit.revenue_cents);
    }
}

fn main() -> std::process::ExitCode {
    get_revenue_by_url_job().main()
}
