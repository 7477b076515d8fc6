//! The sources of a flow.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Flow, PlanBuilder};
use crate::format::reads::Reads;
use crate::job::Job;
use crate::key::Key;
use crate::operator::emit::Emit;
use crate::operator::traits::Outcome;
use crate::plan::pipeline::MapperInput;

impl<K: Key, V: Serialize + Send + 'static> Flow<K, V> {
    /// The results of `job` on the inputs called `name`.
    ///
    /// Those are given by `--input NAME=PATH` or [`Job::named_input`]; a flow with one source takes
    /// unnamed ones too. Through a map-only job, any mapper that the macros take can be a source.
    pub fn source<In>(name: impl Into<String>, job: Job<K, V, In>) -> Self {
        let input = MapperInput::Files(Some(name.into()));
        let (build, param_types) = job.into_nested();
        Self(PlanBuilder::new(|planner| build(planner, input)).with_param_types(&param_types))
    }

    /// What `map` emits for each line of the inputs called `name`.
    ///
    /// If it returns an error, the line is a bad record.
    pub fn lines<R: Outcome>(
        name: impl Into<String>,
        map: impl Fn(&str, &mut Emit<K, V>) -> R + Send + Sync + 'static,
    ) -> Self {
        let mapped = Job::map_closure(Reads::lines(), Arc::new(map), |record, out, map| {
            map(record.line()?, out).into_result()
        });
        Self::source(name, mapped.map_only())
    }

    /// What `map` emits for each row of the inputs called `name`: CSV, TSV, JSON Lines or Parquet.
    ///
    /// `Row` is one type for all rows, so it cannot borrow from each. For a row type that borrows,
    /// put `#[mapreduce(map_only)]` on a function, and pass its job to [`source`](Self::source).
    pub fn rows<Row: DeserializeOwned, R: Outcome>(
        name: impl Into<String>,
        map: impl Fn(Row, &mut Emit<K, V>) -> R + Send + Sync + 'static,
    ) -> Self {
        let mapped = Job::map_closure(Reads::of::<Row>(), Arc::new(map), |record, out, map| {
            map(record.parse()?, out).into_result()
        });
        Self::source(name, mapped.map_only())
    }
}
