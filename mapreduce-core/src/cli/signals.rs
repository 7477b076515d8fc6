//! Ending a job on SIGINT, SIGTERM or SIGHUP.
//!
//! The first signal cancels the job, which has a grace period in which to stop. When it has stopped,
//! or the period is over, or at a second signal, the process removes its uncommitted output and dies
//! by the signal, so that a shell's loop stops too.

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{io, process, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::{flag, low_level};

use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind, Result};
use crate::runner::cluster::worker::is_task;
use crate::runner::options::Runner;

/// Short enough that a process with much memory to release still exits within a second.
const LOCAL_GRACE_PERIOD: Duration = Duration::from_millis(300);
/// Long enough to kill a cluster's job and to remove its files.
const CLUSTER_GRACE_PERIOD: Duration = Duration::from_secs(180);

/// The signal that cancelled the job, or zero.
static RECEIVED_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

pub(super) fn install_handlers(cancel: &Cancel, runner: Runner) -> Result<()> {
    let grace_period = if runner != Runner::Local && !is_task() {
        CLUSTER_GRACE_PERIOD
    } else {
        LOCAL_GRACE_PERIOD
    };
    register_handlers(cancel, grace_period).map_err(|error| {
        Error::with_source(ErrorKind::Usage, "cannot install signal handlers", error)
    })
}

fn register_handlers(cancel: &Cancel, grace_period: Duration) -> io::Result<()> {
    // With SIGXFSZ caught, a write beyond `ulimit -f` returns an error, as on a full disk.
    flag::register(SIGXFSZ, Arc::default())?;

    let mut termination_signals = vec![SIGINT, SIGTERM];
    termination_signals.extend((!is_sighup_ignored()).then_some(SIGHUP));
    let mut signals = Signals::new(&termination_signals)?;
    // The flags are set in the handler itself: Ctrl-C also ends the process that feeds standard
    // input, and the job must not mistake that for the end of its data and commit.
    for signal in termination_signals {
        flag::register_usize(signal, RECEIVED_SIGNAL.clone(), signal as usize)?;
        flag::register(signal, cancel.flag())?;
    }
    let watcher = thread::Builder::new().name("mapreduce-signals".into());
    watcher.spawn(move || {
        let mut signals = signals.forever();
        let Some(signal) = signals.next() else { return };
        let timer = thread::Builder::new().spawn(move || {
            thread::sleep(grace_period);
            exit_by_signal(signal)
        });
        if timer.is_ok() {
            signals.next();
        }
        exit_by_signal(signal)
    })?;
    Ok(())
}

pub(super) fn exit_if_received() {
    match RECEIVED_SIGNAL.load(Ordering::SeqCst) {
        0 => {}
        signal => exit_by_signal(signal as c_int),
    }
}

fn exit_by_signal(signal: c_int) -> ! {
    crate::storage::local::staging::discard_staged();
    // PID 1, such as a container's first process, cannot be killed by its own signal.
    if process::id() != 1 {
        let _ = low_level::emulate_default_handler(signal);
    }
    low_level::exit(128 + signal)
}

/// True under `nohup`.
#[expect(unsafe_code, reason = "no safe call reads a signal's disposition")]
fn is_sighup_ignored() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
