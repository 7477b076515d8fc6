//! `cargo run --release --example join -- --input visits=examples/data/visits.csv --input users=examples/data/users.csv`

use mapreduce_core::prelude::*;

#[derive(serde::Deserialize)]
struct Visit {
    user_id: u64,
    revenue_cents: u64,
}

#[derive(serde::Deserialize)]
struct User {
    user_id: u64,
    segment: String,
}

fn main() -> std::process::ExitCode {
    let visits: Flow<u64, u64> = Flow::rows("visits", |visit: Visit, out| {
        out.emit(visit.user_id, visit.revenue_cents);
    });
    let users: Flow<u64, String> = Flow::rows("users", |user: User, out| {
        out.emit(user.user_id, user.segment);
    });
    // The users fit in memory. If they did not, `join` would take the same closure.
    let revenue: Flow<String, u64> = visits
        .broadcast_join(users, |_, &cents, segment, out| out.emit(segment, cents))
        .group()
        .combine(combine::sum);
    let job = revenue.into_job();
    job.about("Totals the revenue of each segment of users.")
        .main()
}
