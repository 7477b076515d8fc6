//! Turning a panic in a user's function into a message.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static PANIC_LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `work`; if it panics, returns a phrase like `panicked at src/main.rs:7:5: no date`.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let was_catching = IS_CATCHING.replace(true);
    // No caller continues with state that a panic may have left inconsistent.
    let result = catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    result.map_err(describe_panic)
}

/// For a panic hook: keeps the location for [`catch_panic`]'s message. Returns whether
/// `catch_panic` will report this panic, so that the hook need not.
pub(crate) fn record_panic_location(location: Option<&Location<'_>>) -> bool {
    PANIC_LOCATION.set(location.map(ToString::to_string));
    cfg!(panic = "unwind") && IS_CATCHING.get()
}

#[cold]
fn describe_panic(payload: Box<dyn Any + Send>) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text
        .or(payload.downcast_ref::<&str>().copied())
        .unwrap_or("no message");
    match PANIC_LOCATION.take() {
        Some(location) => format!("panicked at {location}: {text}"),
        None => format!("panicked: {text}"),
    }
}
