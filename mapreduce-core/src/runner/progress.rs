//! The progress of a running job, which the command line draws on standard error.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

/// Updated by a runner once for each batch or task. By default it ignores the updates.
#[derive(Default)]
pub(crate) struct Progress(Mutex<ProgressState>);

#[derive(Default)]
struct ProgressState {
    is_enabled: bool,
    /// Whether standard output may reach the terminal that shows `bar`.
    stdout_shares_terminal: bool,
    /// The bar of the current phase. It is hidden until the next [`Progress::draw`].
    bar: Option<ProgressBar>,
}

impl Progress {
    pub(crate) fn enable(&self, stdout_shares_terminal: bool) {
        let mut state = self.0.lock();
        state.is_enabled = true;
        state.stdout_shares_terminal = stdout_shares_terminal;
    }

    /// Erases the bar, and ignores later updates.
    pub(crate) fn disable(&self) {
        // Dropping a bar erases it.
        *self.0.lock() = ProgressState::default();
    }

    pub(crate) fn draw(&self) {
        if let Some(bar) = &self.0.lock().bar {
            if bar.is_hidden() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.tick();
        }
    }

    /// Starts a phase of `total` units: bytes of input if `counts_bytes`, or else tasks.
    pub(crate) fn start(&self, label: String, counts_bytes: bool, total: Option<u64>) {
        let mut state = self.0.lock();
        if !state.is_enabled {
            return;
        }
        let (gauge, time) = match total {
            Some(1..) => ("[{bar:20}] {percent:>2}%  ", "{eta} left"),
            _ => ("", "{elapsed}"),
        };
        let throughput = counts_bytes.then_some("{binary_bytes}  {binary_bytes_per_sec}  ");
        let template = ["{msg}  ", gauge, throughput.unwrap_or_default(), time].concat();
        let style = ProgressStyle::with_template(&template).expect("`template` is well-formed");
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        let bar = bar.with_style(style.progress_chars("= "));
        state.bar = Some(bar.with_message(label));
    }

    /// Completes `amount` units of the current phase.
    pub(crate) fn advance(&self, amount: u64) {
        if let Some(bar) = &self.0.lock().bar {
            bar.inc(amount);
        }
    }

    /// Hides the bar while `print` writes to standard error.
    pub(crate) fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.0.lock().bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    /// Must be called before any result is written to standard output.
    pub(crate) fn begin_results_on_stdout(&self) {
        if self.0.lock().stdout_shares_terminal {
            self.disable();
        }
    }
}
