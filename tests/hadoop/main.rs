//! Runs whole programs on real Hadoop, and compares them with local runs. `tests/hadoop/run` starts this.
//!
//! The tests in `on_yarn` use YARN and HDFS. The others use Hadoop's local runner, which is faster.

mod data;
mod equivalence;
mod failures;
#[path = "../cli/harness.rs"]
#[expect(dead_code, reason = "it also serves the tests of the command line")]
mod harness;
mod on_yarn;
mod sandbox;
mod submission;
