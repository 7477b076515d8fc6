//! Blocking calls into async clients.
//!
//! Requests run on a small runtime of our own, so that a job can also be started from async code.

use std::io;
use std::pin::pin;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::runtime::{Builder, Runtime};

use crate::cancel::Cancel;
use crate::error::Error;

pub(super) fn get_runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    let runtime = RUNTIME.get_or_init(|| {
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        let mut builder = Builder::new_multi_thread();
        builder
            .worker_threads(core_count.min(8))
            .thread_name("object-store");
        builder.enable_all().build()
    });
    runtime.as_ref().map_err(io::Error::other)
}

pub(super) fn block_on<T: Send + 'static>(
    future: impl Future<Output = io::Result<T>> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    get_runtime()?.spawn(async move { drop(sender.send(future.await)) });
    (receiver.recv()).map_err(|_| io::Error::other("the object store client panicked"))?
}

/// Runs `work`, and drops it if `interruption` completes first.
pub(super) async fn run_until_interrupted<T>(
    interruption: impl Future<Output = io::Error>,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    match select(pin!(interruption), pin!(work)).await {
        Either::Left((error, _)) => Err(error),
        Either::Right((result, _)) => result,
    }
}

pub(super) async fn wait_for_cancellation(cancel: &Cancel) -> io::Error {
    while !cancel.is_cancelled() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    io::Error::other(Error::cancelled())
}
