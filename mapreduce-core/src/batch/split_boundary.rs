//! Resolves the start positions of one file's splits, which are read in parallel.
//!
//! A worker that has scanned its split publishes a [`SpeculativeEnd`]: the next split's start, valid
//! if its own start is the assumed one. The thread that resolves a boundary also resolves all later
//! ones that follow from it. A worker waits for a boundary only to compute a bad record's line
//! number, or in a format where a quoted line break can invalidate the assumption.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};

/// The start of a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) offset: u64,
    /// The number of lines before `offset`.
    pub(crate) lines: u64,
}

/// The boundary between two consecutive splits.
#[derive(Default)]
pub(crate) struct SplitBoundary {
    state: Mutex<State>,
    on_resolved: Condvar,
}

#[derive(Default)]
enum State {
    #[default]
    Unresolved,
    /// Unresolved, and the split that starts here has been scanned.
    Scanned(SpeculativeEnd),
    Resolved(Result<Position>),
}

struct SpeculativeEnd {
    /// The start offset for which `end` is valid; `None` if it is valid for any.
    assumed_start: Option<u64>,
    /// The end offset of the split's last record, and the line count of the split alone.
    end: Position,
    end_boundary: Arc<SplitBoundary>,
}

type Resolution = (Arc<SplitBoundary>, Result<Position>);

impl SpeculativeEnd {
    /// Computes the end from the split's actual `start`; `None` if the assumption was wrong.
    fn resolve(self, start: Result<Position>) -> Option<Resolution> {
        if let (Ok(start), Some(assumed_start)) = (&start, self.assumed_start)
            && start.offset != assumed_start
        {
            return None;
        }
        let end = start.map(|start| Position {
            lines: start.lines + self.end.lines,
            ..self.end
        });
        Some((self.end_boundary, end))
    }
}

impl SplitBoundary {
    pub(crate) fn resolved(position: Position) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State::Resolved(Ok(position))),
            on_resolved: Condvar::new(),
        })
    }

    /// Returns the actual position, or the error of an earlier split. It waits for earlier splits
    /// to be read, not for their mappers, so the wait is short.
    pub(crate) fn wait(&self) -> Result<Position> {
        let mut state = self.state.lock();
        loop {
            if let State::Resolved(position) = &*state {
                return position.clone();
            }
            self.on_resolved.wait(&mut state);
        }
    }
}

/// Resolves a boundary, and then each later one whose split has already been scanned.
fn propagate(mut next: Option<Resolution>) {
    while let Some((boundary, position)) = next.take() {
        let mut state = boundary.state.lock();
        if let State::Resolved(_) = *state {
            return;
        }
        let previous = std::mem::replace(&mut *state, State::Resolved(position.clone()));
        drop(state);
        boundary.on_resolved.notify_all();
        if let State::Scanned(speculative_end) = previous {
            next = speculative_end.resolve(position);
        }
    }
}

/// Publishes one split's end offset. Dropping it before that cancels all later splits.
pub(crate) struct BoundaryGuard {
    pub(crate) start: Arc<SplitBoundary>,
    end: Arc<SplitBoundary>,
    is_published: bool,
}

impl BoundaryGuard {
    /// Guards the split that starts at `boundary`, and advances `boundary` to that split's end.
    pub(crate) fn new(boundary: &mut Arc<SplitBoundary>) -> Self {
        Self {
            start: std::mem::take(boundary),
            end: boundary.clone(),
            is_published: false,
        }
    }

    /// Publishes `end`, on the condition that the split starts at `assumed_start`, if that is given.
    pub(crate) fn publish_end(&mut self, assumed_start: Option<u64>, end: Position) {
        self.is_published = assumed_start.is_none();
        let speculative_end = SpeculativeEnd {
            assumed_start,
            end,
            end_boundary: self.end.clone(),
        };
        let mut state = self.start.state.lock();
        if let State::Resolved(start) = &*state {
            let start = start.clone();
            drop(state);
            propagate(speculative_end.resolve(start));
        } else {
            *state = State::Scanned(speculative_end);
        }
    }

    pub(crate) fn fail(&mut self, error: Error) {
        self.is_published = true;
        propagate(Some((self.end.clone(), Err(error))));
    }
}

impl Drop for BoundaryGuard {
    fn drop(&mut self) {
        if !self.is_published {
            self.fail(Error::cancelled());
        }
    }
}
