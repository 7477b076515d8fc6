//! The live state that a running job shares with its caller.

use std::sync::Arc;

use super::progress::Progress;
use crate::cancel::Cancel;

/// A job's cancellation flag and progress. Clones share both.
#[derive(Clone, Default)]
pub(crate) struct RunContext {
    pub(crate) cancel: Cancel,
    pub(crate) progress: Arc<Progress>,
}
