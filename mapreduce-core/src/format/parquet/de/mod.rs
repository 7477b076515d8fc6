//! Deserializes a row from the typed columns of a batch, by column name or by position.
//!
//! serde does not reveal two properties of a field, so a row may be deserialized more than once:
//!
//! - Whether it has a default, which makes a null valid: that is how a field omitted by
//!   `skip_serializing_if` is stored. A null that a field rejects is omitted from the next attempt.
//! - Whether it is a `serde_json::Value`, where serde buffers the row, as for `flatten`. `Value`
//!   turns NaN and the infinities into null, so the destination of each of those is probed.

pub(crate) mod cell;
mod row;
mod value;

use serde::Deserialize;

use self::cell::{ColumnRow, Probe};
use self::row::RowDeserializer;
use crate::batch::RecordBatch;
use crate::format::binding::format_names;
use crate::format::de::error::{Cause, DecodeError, Result};
use crate::format::input_batch::InputBatch;
use crate::format::layout::Layout;

impl<'r> ColumnRow<'_, 'r> {
    /// Returns `None` unless `input` holds typed columns.
    #[inline(always)]
    pub(crate) fn new(input: &'r InputBatch, index: usize) -> Option<Self> {
        let (RecordBatch::Columns(batch), Layout::Columns(layout)) =
            (&input.records, &input.layout)
        else {
            return None;
        };
        Some(Self {
            batch,
            layout,
            binding_cache: &input.state.binding_cache,
            index,
            omitted_nulls: &[],
            probe: None,
            rejected_null: None.into(),
            non_finite_count: 0.into(),
        })
    }

    #[inline(never)]
    pub(crate) fn deserialize<T: Deserialize<'r>>(&self) -> Result<T> {
        self.run_attempts(|row| T::deserialize(&mut RowDeserializer::new(row)))
    }

    /// Deserializes a key from the first columns, and a value from the rest.
    #[inline(never)]
    pub(crate) fn deserialize_pair<K: Deserialize<'r>, V: Deserialize<'r>>(
        &self,
    ) -> Result<(K, V)> {
        self.run_attempts(|row| RowDeserializer::new(row).deserialize_pair())
    }

    #[inline(always)]
    fn run_attempts<T>(&self, run: impl Fn(&ColumnRow<'_, 'r>) -> Result<T>) -> Result<T> {
        match run(self) {
            Ok(value) if self.non_finite_count.get() == 0 => Ok(value),
            result => self.retry(result, &run),
        }
    }

    /// Continues after a first attempt that failed, or that passed on a non-finite float.
    #[cold]
    fn retry<T>(
        &self,
        mut result: Result<T>,
        run: &dyn Fn(&ColumnRow<'_, 'r>) -> Result<T>,
    ) -> Result<T> {
        let run_again = |omitted_nulls: &[_], probe| {
            let row = ColumnRow {
                omitted_nulls,
                probe,
                rejected_null: None.into(),
                non_finite_count: 0.into(),
                ..*self
            };
            let result = run(&row);
            self.rejected_null.swap(&row.rejected_null);
            self.non_finite_count.swap(&row.non_finite_count);
            result
        };
        let mut omitted_nulls = Vec::new();
        let mut null_error = None;
        while result.is_err()
            && let Some(cell) = self.rejected_null.get()
            && !omitted_nulls.contains(&cell)
        {
            omitted_nulls.push(cell);
            null_error = std::mem::replace(&mut result, run_again(&omitted_nulls, None)).err();
        }
        let value = result.map_err(|error| self.explain_missing_field(error, null_error))?;
        for ordinal in 0..self.non_finite_count.get() {
            let run_probe = |probe| run_again(&omitted_nulls, Some((ordinal, probe)));
            // A float field rejects both probes, and an ignored column accepts both.
            if run_probe(Probe::MixedList).is_ok() && run_probe(Probe::Bytes).is_err() {
                return run_probe(Probe::Fail);
            }
        }
        Ok(value)
    }

    /// `null_error` is for the null that was last omitted, whose field may turn out to need a value.
    fn explain_missing_field(
        &self,
        error: DecodeError,
        null_error: Option<DecodeError>,
    ) -> DecodeError {
        let layout = self.layout;
        let lacks_column = |name| {
            (layout.binding.iter()).any(|binding| binding.names.contains(name))
                && !layout.keys.iter().any(|key| key == name)
        };
        match (error.cause(), null_error) {
            (Cause::MissingField(name), Some(null_error)) if !lacks_column(name) => null_error,
            (Cause::TooFewElements, Some(null_error)) => null_error,
            (Cause::MissingField(name), _) => {
                let message = format!("{error}; the file has {}", format_names(&layout.header));
                DecodeError::new(message, Cause::MissingField(name))
            }
            _ => error,
        }
    }
}
