//! The side data and state that a mapper or reducer keeps between calls.

use std::sync::Arc;

use parking_lot::Mutex;

/// Side data that all workers share, and state of which each has its own.
pub struct Context<S, T> {
    side: Arc<S>,
    /// Never locked: the mutex only makes the context `Sync` when the state is not.
    state: Mutex<T>,
    create_state: fn() -> T,
}

impl<S, T> Context<S, T> {
    /// Creates a context with shared `side` data, and a state from `create_state`.
    pub fn new(side: Arc<S>, create_state: fn() -> T) -> Self {
        let state = Mutex::new(create_state());
        Self {
            side,
            state,
            create_state,
        }
    }

    /// The side data and the state.
    #[inline(always)]
    pub fn split(&mut self) -> (&S, &mut T) {
        (&self.side, self.state.get_mut())
    }
}

/// A clone is for another worker, so it gets a new state.
impl<S, T> Clone for Context<S, T> {
    fn clone(&self) -> Self {
        Self::new(Arc::clone(&self.side), self.create_state)
    }
}

/// The parameters that a function ends with, taken from the context `C`.
#[diagnostic::on_unimplemented(
    message = "the job cannot provide the `{Self}` that this function ends with",
    label = "`&S` needs the option `params` or `setup` to give an `S`, and `&mut T` needs `state` to be `T`"
)]
pub trait Trailing<'a, C> {
    fn of(context: &'a mut C) -> Self;
}

#[diagnostic::do_not_recommend]
impl<C> Trailing<'_, C> for () {
    #[inline(always)]
    fn of(_: &mut C) {}
}

#[diagnostic::do_not_recommend]
impl<'a, S, T> Trailing<'a, Context<S, T>> for (&'a S,) {
    #[inline(always)]
    fn of(context: &'a mut Context<S, T>) -> Self {
        (context.split().0,)
    }
}

#[diagnostic::do_not_recommend]
impl<'a, S, T> Trailing<'a, Context<S, T>> for (&'a mut T,) {
    #[inline(always)]
    fn of(context: &'a mut Context<S, T>) -> Self {
        (context.split().1,)
    }
}

#[diagnostic::do_not_recommend]
impl<'a, S, T> Trailing<'a, Context<S, T>> for (&'a S, &'a mut T) {
    #[inline(always)]
    fn of(context: &'a mut Context<S, T>) -> Self {
        context.split()
    }
}
