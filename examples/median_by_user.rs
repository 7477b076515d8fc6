//! `cargo run --release --example median_by_user -- examples/data/visits.csv`

use mapreduce_core::prelude::*;

#[derive(serde::Deserialize)]
struct Visit {
    user_id: u64,
    revenue_cents: u64,
}

/// Finds the median revenue of each user's visits; of two in the middle, the lower.
#[mapreduce]
mod median_by_user {
    fn map(visit: Visit) -> (u64, u64) {
        (visit.user_id, visit.revenue_cents)
    }

    fn reduce(_user: &u64, revenues: Values<'_, u64>) -> u64 {
        let mut revenues: Vec<u64> = revenues.collect();
        revenues.sort_unstable();
        revenues[(revenues.len() - 1) / 2]
    }
}

fn main() -> std::process::ExitCode {
    get_median_by_user_job().main()
}
