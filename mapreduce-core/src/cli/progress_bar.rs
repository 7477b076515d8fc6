//! The thread that draws the progress bar.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::runner::progress::Progress;

/// The interval between redraws. A phase that ends before the next tick is never drawn.
const TICK_INTERVAL: Duration = Duration::from_millis(125);

/// Calls `run_job`, and draws its `progress` if standard error is a terminal.
pub(super) fn with_progress_bar<T>(progress: &Progress, run_job: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return run_job();
    }
    // Any other standard output may reach the same terminal, directly or through a pipe.
    progress.enable(!is_stdout_regular_file());
    let (sender, receiver) = mpsc::channel::<()>();
    thread::scope(|scope| {
        // If the thread cannot start, the job runs without a progress bar.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            while receiver.recv_timeout(TICK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                progress.draw();
            }
            progress.disable();
        });
        // Dropping the sender ends the thread, also after a panic.
        let _sender = sender;
        run_job()
    })
}

fn is_stdout_regular_file() -> bool {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    let metadata = handle.and_then(|handle| File::from(handle).metadata());
    metadata.is_ok_and(|metadata| metadata.is_file())
}
