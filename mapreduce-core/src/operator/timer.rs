//! A periodic timer that is cheap enough to poll for every value.
//!
//! No estimate sees all the heap memory that a value owns, but a thread can only write memory so
//! fast: about 2 MiB in one [`INTERVAL`]. A buffer that is flushed every interval is therefore
//! small, whatever the type of its values.

use std::time::{Duration, Instant};

pub(super) const INTERVAL: Duration = Duration::from_micros(100);
/// The most polls per clock read. A read takes about 25 ns.
const MAX_STRIDE: u32 = 32;

pub(super) struct IntervalTimer {
    /// Polls per clock read: 1 at first and after slow polls, doubled after fast ones.
    stride: u32,
    polls_until_read: u32,
    last_read: Instant,
    pub(super) deadline: Instant,
}

impl IntervalTimer {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self {
            stride: 1,
            polls_until_read: 1,
            last_read: now,
            deadline: now,
        }
    }

    /// Returns whether `deadline` has passed, and if so starts the next interval.
    #[inline(always)]
    pub(super) fn poll(&mut self) -> bool {
        self.polls_until_read -= 1;
        self.polls_until_read == 0 && self.poll_now()
    }

    /// [`Self::poll`], but always reads the clock.
    #[inline(never)]
    pub(super) fn poll_now(&mut self) -> bool {
        let now = Instant::now();
        let was_fast = now - std::mem::replace(&mut self.last_read, now) < INTERVAL;
        self.stride = if was_fast { 2 * self.stride } else { 1 }.min(MAX_STRIDE);
        self.polls_until_read = self.stride;
        let has_expired = now >= self.deadline;
        if has_expired {
            self.deadline = now + INTERVAL;
        }
        has_expired
    }
}
