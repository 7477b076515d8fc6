//! The unit in which a worker passes encoded rows to the output.

use std::ops::Range;
use std::sync::Arc;

use crate::format::ser::columns::Columns;
use crate::util::buffer::ByteBuf;

/// Large enough to amortize a system call, and small enough to stay in the CPU cache until then.
pub(super) const CHUNK_BYTES: usize = 128 << 10;

/// Encoded rows of one partition.
#[derive(Default)]
pub(super) struct Chunk {
    pub(super) part: usize,
    /// The columns of all of `rows`, if the format has fixed columns.
    pub(super) columns: Option<Arc<Columns>>,
    pub(super) rows: ByteBuf,
    /// The runs of `rows` that have a route, in ascending order.
    routed_runs: Vec<RoutedRun>,
    route_names: String,
}

struct RoutedRun {
    /// A range of `Chunk::route_names`.
    name: Range<usize>,
    /// A range of `Chunk::rows`.
    rows: Range<usize>,
}

impl Chunk {
    /// Iterates over the runs of consecutive rows that have the same route, or none.
    pub(super) fn runs(&self) -> impl Iterator<Item = (Option<&str>, &[u8])> {
        let rows = self.rows.as_slice();
        let mut offset = 0;
        let runs = self.routed_runs.iter().flat_map(move |run| {
            let unrouted = &rows[std::mem::replace(&mut offset, run.rows.end)..run.rows.start];
            let name = &self.route_names[run.name.clone()];
            [(None, unrouted), (Some(name), &rows[run.rows.clone()])]
        });
        let tail = &rows[self.routed_runs.last().map_or(0, |last| last.rows.end)..];
        (runs.chain([(None, tail)])).filter(|(_, rows)| !rows.is_empty())
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.rows.padded().len() + self.route_bytes()
    }

    pub(super) fn route_bytes(&self) -> usize {
        size_of_val(&*self.routed_runs) + self.route_names.len()
    }

    /// Clears the chunk for reuse. Returns `None` if a long row has made it too large to retain.
    pub(super) fn recycle(mut self) -> Option<Self> {
        self.columns = None;
        self.rows.clear();
        self.routed_runs.clear();
        self.route_names.clear();
        (self.memory_bytes() <= 2 * CHUNK_BYTES).then_some(self)
    }

    /// Assigns `route` to the last row, which begins at `row_start`.
    pub(super) fn route_last_row(&mut self, route: &str, row_start: usize) {
        let rows = row_start..self.rows.len();
        if let Some(last) = self.routed_runs.last_mut()
            && last.rows.end == row_start
            && self.route_names[last.name.clone()] == *route
        {
            last.rows.end = rows.end;
        } else {
            let name = self.route_names.len()..self.route_names.len() + route.len();
            self.route_names.push_str(route);
            self.routed_runs.push(RoutedRun { name, rows });
        }
    }
}
