//! `cargo run --release --example sessions -- examples/data/visits.csv`

use mapreduce_core::prelude::*;

const SESSION_TIMEOUT_SECONDS: u64 = 30 * 60;

#[derive(serde::Deserialize)]
struct Visit {
    user_id: u64,
    timestamp: u64,
}

/// Counts each user's sessions. A pause of more than half an hour starts a new one.
#[mapreduce(sort_values)]
mod sessions {
    fn map(visit: Visit) -> (u64, u64) {
        (visit.user_id, visit.timestamp)
    }

    fn reduce(_user: &u64, times: Values<'_, u64>) -> usize {
        let mut previous = None;
        let starts_session = |&time: &u64| {
            let last = previous.replace(time);
            last.is_none_or(|last| time - last > SESSION_TIMEOUT_SECONDS)
        };
        times.filter(starts_session).count()
    }
}

fn main() -> std::process::ExitCode {
    get_sessions_job().main()
}
