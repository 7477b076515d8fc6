//! Streaming's `reporter:` protocol on standard error, for heartbeats and counters.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::environment::get_property;

const MAX_HEARTBEAT_MILLIS: u64 = 10_000;

/// Updates the task's status periodically, until the returned sender is dropped.
pub(crate) fn start_heartbeat(status: String) -> io::Result<Sender<()>> {
    let interval = Duration::from_millis(match get_property("mapreduce.task.timeout").parse() {
        Ok(timeout @ 1_u64..) => MAX_HEARTBEAT_MILLIS.min(timeout / 4),
        _ => MAX_HEARTBEAT_MILLIS,
    });
    let (sender, receiver) = mpsc::channel();
    let start_time = Instant::now();
    std::thread::Builder::new().spawn(move || {
        loop {
            let seconds = start_time.elapsed().as_secs();
            log_line(format_args!("reporter:status:{status}: {seconds} s"));
            if receiver.recv_timeout(interval) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
    })?;
    Ok(sender)
}

pub(crate) fn increment_counter(group: &str, name: &str, amount: u64) {
    if amount > 0 {
        let is_reserved = |character: char| character == ',' || character.is_control();
        let name = name.replace(is_reserved, " ");
        let amount = amount.min(i64::MAX as u64);
        log_line(format_args!("reporter:counter:{group},{name},{amount}"));
    }
}

/// Starts with a line break, in case user code has printed an incomplete line.
pub(crate) fn log_line(line: impl Display) {
    let _ = io::stderr().write_all(format!("\n{line}\n").as_bytes());
}
