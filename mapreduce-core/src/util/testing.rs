//! Helpers for unit tests.

use proptest::test_runner::{Config, RngSeed};

/// Configures a property test to run the same `case_count` cases every time.
pub(crate) fn seeded_config(case_count: u32) -> Config {
    Config {
        cases: case_count,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    }
}
