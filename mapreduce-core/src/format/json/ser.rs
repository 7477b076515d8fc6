//! Writes JSON Lines: an object for each record, with a member for each column.

use serde::Serialize;

use super::value_ser;
use crate::format::ser::columns::{ColumnCache, Columns, Signature};
use crate::format::ser::flatten;
use crate::format::ser::flatten::{CellWriter, PathSegment};
use crate::format::ser::{Integer, SerializeResult, write_float, write_integer};
use crate::util::buffer::ByteBuf;

pub(crate) fn write(
    out: &mut ByteBuf,
    column_cache: &mut ColumnCache,
    key: &impl Serialize,
    value: &impl Serialize,
) -> SerializeResult {
    let start = out.len();
    // The first attempt uses the previous row's column names. A second follows if they differ.
    for _ in 0..2 {
        out.truncate(start);
        let mut row = JsonRowWriter {
            out,
            columns: column_cache.current(),
            column_index: 0,
            signature: Signature::default(),
        };
        flatten::write_record(&mut row, key, value)?;
        let signature = row.signature;
        if !column_cache.select::<false>(signature, key, value)? {
            break;
        }
    }
    // Every member starts with a comma.
    match out.as_mut_slice().get_mut(start) {
        Some(first) => *first = b'{',
        None => out.push(b'{'),
    }
    out.extend(b"}\n");
    Ok(())
}

struct JsonRowWriter<'a> {
    out: &'a mut ByteBuf,
    columns: &'a Columns,
    column_index: usize,
    signature: Signature,
}

impl JsonRowWriter<'_> {
    #[inline]
    fn begin_member(&mut self) -> &mut ByteBuf {
        self.out.extend(self.columns.json_member(self.column_index));
        self.column_index += 1;
        self.signature.cell();
        self.out
    }
}

impl CellWriter for JsonRowWriter<'_> {
    const FLATTENS_FIELDS: bool = false;
    const IS_JSON: bool = true;

    #[inline]
    fn write_integer(&mut self, value: impl Integer) -> SerializeResult {
        write_integer(self.begin_member(), value);
        Ok(())
    }

    #[inline]
    fn write_float(&mut self, value: impl zmij::Float + Into<f64>) -> SerializeResult {
        value_ser::check_finite(value.into())?;
        write_float(self.begin_member(), value);
        Ok(())
    }

    #[inline]
    fn write_none(&mut self) -> SerializeResult {
        self.begin_member().extend(b"null");
        Ok(())
    }

    fn write_skipped(&mut self) -> SerializeResult {
        self.column_index += 1;
        self.signature.cell();
        Ok(())
    }

    fn write_nested<T: Serialize + ?Sized>(&mut self, value: &T) -> SerializeResult {
        value_ser::write(self.begin_member(), value)
    }

    #[inline]
    fn enter(&mut self, segment: PathSegment) {
        self.signature.enter(segment);
    }

    #[inline]
    fn leave(&mut self) {
        self.signature.leave();
    }
}
