//! Flows, and a job's check of itself, through the public API.

mod chains;
mod check;
mod checkpoints;
mod explain;
mod harness;
mod joins;
mod loops;
mod settings;
mod sinks;
mod testing;
mod transforms;
