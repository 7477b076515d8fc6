//! Whole programs, run as their users run them.

#![cfg(unix)]

mod examples;
mod failures;
mod flags;
mod flows;
mod harness;
mod manual;
#[cfg(target_os = "linux")]
mod memory;
mod params;
mod signals;
#[cfg(target_os = "linux")]
mod spills;
mod terminal;
