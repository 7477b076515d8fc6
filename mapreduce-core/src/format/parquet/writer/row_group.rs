//! Encodes one row group in memory, so that several of a file can be encoded in parallel.

use std::io;
use std::sync::Arc;

use ::parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use ::parquet::errors::Result;
use ::parquet::file::properties::{DEFAULT_WRITE_BATCH_SIZE, WriterPropertiesPtr};
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::types::{Type, TypePtr};
use arrow_schema::Schema;

use super::array_builder::ArrayBuilder;
use super::schema::{self, ColumnType};
use super::spool;

/// How many spooled bytes are converted to arrays at a time, so that the arrays stay in cache.
const BATCH_BYTES: usize = 128 << 10;

/// Encodes the row groups of all files that have the same columns.
pub(super) struct RowGroupEncoder {
    pub(super) schema: TypePtr,
    column_types: Vec<ColumnType>,
    writer_factory: ArrowRowGroupWriterFactory,
}

impl RowGroupEncoder {
    pub(super) fn new(
        column_names: &[String],
        column_types: Vec<ColumnType>,
        properties: &WriterPropertiesPtr,
    ) -> Result<Self> {
        let fields = schema::to_fields(column_names, &column_types)?;
        let schema = Arc::new(
            Type::group_type_builder("schema")
                .with_fields(fields)
                .build()?,
        );
        let to_arrow_field = |column_type| Ok(ArrayBuilder::new(column_type).finish(true)?.0);
        let arrow_fields: Result<Vec<_>> = column_types.iter().map(to_arrow_field).collect();
        let arrow_schema = Arc::new(Schema::new(arrow_fields?));
        // The factory only copies the schema and the properties from this writer.
        let template = SerializedFileWriter::new(io::sink(), schema.clone(), properties.clone())?;
        Ok(Self {
            writer_factory: ArrowRowGroupWriterFactory::try_new(&template, arrow_schema)?,
            schema,
            column_types,
        })
    }

    /// Returns a chunk for each leaf column, or none if `spooled_rows` is empty.
    pub(super) fn encode_rows(&self, mut spooled_rows: Vec<u8>) -> Result<Vec<ArrowColumnChunk>> {
        if spooled_rows.is_empty() {
            return Ok(Vec::new());
        }
        // The row group index is only used for encryption.
        let mut writers = self.writer_factory.create_column_writers(0)?;
        let mut builders = Vec::from_iter(self.column_types.iter().map(ArrayBuilder::new));
        let mut offset = 0;
        while offset < spooled_rows.len() {
            let mut batch_bytes = 0;
            for mut row in spool::iter_rows(&spooled_rows[offset..]) {
                offset += spool::ROW_HEADER_BYTES + row.remaining_bytes();
                batch_bytes += row.remaining_bytes();
                for builder in &mut builders {
                    builder.append_value(&mut row)?;
                }
                if batch_bytes >= BATCH_BYTES {
                    break;
                }
            }
            if offset == spooled_rows.len() {
                // Frees one copy of a long value before the writer makes several more.
                spooled_rows = Vec::new();
            }
            self.write_batch(&mut builders, &mut writers)?;
        }
        writers.into_iter().map(|writer| writer.close()).collect()
    }

    fn write_batch(
        &self,
        builders: &mut [ArrayBuilder],
        mut writers: &mut [ArrowColumnWriter],
    ) -> Result<()> {
        for (builder, column_type) in builders.iter_mut().zip(&self.column_types) {
            let (field, array) = builder.finish(true)?;
            // The writer checks its page limits after each `DEFAULT_WRITE_BATCH_SIZE` values, but
            // only once per call for a flat array without nulls. Slicing makes the two cases equal.
            let max_len = if column_type.contains_repeated() {
                array.len()
            } else {
                DEFAULT_WRITE_BATCH_SIZE
            };
            let mut leaves = Vec::new();
            for start in (0..array.len()).step_by(max_len) {
                leaves = compute_leaves(
                    &field,
                    &array.slice(start, max_len.min(array.len() - start)),
                )?;
                for (leaf, writer) in leaves.iter().zip(&mut *writers) {
                    writer.write(leaf)?;
                }
            }
            writers = &mut writers[leaves.len()..];
        }
        Ok(())
    }
}
