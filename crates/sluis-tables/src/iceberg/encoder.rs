//! Logs as Arrow columns of a table's schema, sorted by partition.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::types::{self, ArrowPrimitiveType};
use arrow_array::{ArrayRef, BooleanArray, LargeBinaryArray, PrimitiveArray, RecordBatch, UInt32Array, new_null_array};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, SchemaRef};
use iceberg::arrow::{PartitionValueCalculator, arrow_struct_to_literal, schema_to_arrow_schema};
use iceberg::spec::{Literal, PrimitiveType, Struct};
use iceberg::table::Table;
use sluis_log::{Arena, Batch};

use super::layout::primitive;
use super::{Layout, TableError};
use crate::{Cell, Mapping};

/// Turns logs into rows of one table. It does no I/O.
#[derive(Debug)]
pub struct Encoder {
    layout: Arc<Layout>,
    schema: SchemaRef,
    /// For each column of the table, its place in the mapping.
    places: Vec<Option<usize>>,
    partitioner: Option<PartitionValueCalculator>,
}

/// Rows on their way to a [`TableWriter`](super::TableWriter).
pub struct PartitionedRows {
    pub(super) batch: RecordBatch,
    /// Each partition, and which of the rows are in it.
    pub(super) partitions: Vec<(Struct, Range<usize>)>,
}

impl Encoder {
    pub(super) fn new(layout: Arc<Layout>, table: &Table) -> Result<Self, TableError> {
        let (metadata, columns) = (table.metadata(), layout.mapping.columns());
        let (schema, spec) = (metadata.current_schema(), metadata.default_partition_spec());
        let misfit = |cause| TableError::Misfit { table: table.identifier().to_string(), cause };
        let mut places = Vec::new();
        for field in schema.as_struct().fields() {
            let place = columns.iter().position(|column| column.name == field.name);
            let column = place.map(|place| &columns[place]);
            if let Some(column) = column.filter(|column| {
                !field.field_type.as_primitive_type().is_some_and(|held| holds(held, &primitive(&column.kind)))
            }) {
                return Err(misfit(format!(
                    "its column `{}` is {}, not {}",
                    field.name, field.field_type, column.kind
                )));
            }
            if field.required && column.is_none_or(|column| column.is_nullable && column.partitions.is_empty()) {
                return Err(misfit(format!("its column `{}` is required; map it, with nullable = false", field.name)));
            }
            places.push(place);
        }
        for wanted in layout.partitioning.fields() {
            let source = layout.schema.name_by_field_id(wanted.source_id);
            if !spec
                .fields()
                .iter()
                .any(|own| own.transform == wanted.transform && schema.name_by_field_id(own.source_id) == source)
            {
                return Err(misfit(format!("it is not partitioned by `{}`", wanted.name)));
            }
        }
        let partitioner =
            (!spec.is_unpartitioned()).then(|| PartitionValueCalculator::try_new(spec, schema)).transpose()?;
        Ok(Self { layout, schema: Arc::new(schema_to_arrow_schema(schema)?), places, partitioner })
    }

    /// The mapping.
    pub fn mapping(&self) -> &Mapping {
        &self.layout.mapping
    }

    /// The rows, and the logs that are dirty.
    pub fn encode(
        &self,
        logs: &Batch<'_>,
        arena: &Arena,
    ) -> Result<(PartitionedRows, Vec<(usize, String)>), TableError> {
        let rows = self.mapping().rows(logs, arena);
        let columns = self.schema.fields().iter().zip(&self.places).map(|(field, place)| match *place {
            Some(place) => array(rows.iter().map(|row| row[place]), field.data_type()),
            None => new_null_array(field.data_type(), rows.iter().len()),
        });
        let batch = RecordBatch::try_new(self.schema.clone(), columns.collect())?;
        Ok((self.partition(batch)?, rows.dirty))
    }

    fn partition(&self, batch: RecordBatch) -> Result<PartitionedRows, TableError> {
        let Some(partitioner) = self.partitioner.as_ref().filter(|_| batch.num_rows() > 0) else {
            return Ok(PartitionedRows { partitions: vec![(Struct::empty(), 0..batch.num_rows())], batch });
        };
        let values = partitioner.calculate(&batch)?;
        let keys = RowConverter::new(vec![SortField::new(values.data_type().clone())])?
            .convert_columns(std::slice::from_ref(&values))?;
        let mut members: HashMap<_, Vec<u32>> = HashMap::new();
        keys.iter().zip(0..).for_each(|(key, row)| members.entry(key).or_default().push(row));

        let (mut order, mut partitions) = (Vec::with_capacity(batch.num_rows()), Vec::new());
        for rows in members.into_values() {
            let value =
                arrow_struct_to_literal(&values.slice(rows[0] as usize, 1), partitioner.partition_type())?.pop();
            let value = if let Some(Some(Literal::Struct(value))) = value { value } else { Struct::empty() };
            partitions.push((value, order.len()..order.len() + rows.len()));
            order.extend(rows);
        }
        let is_mixed = partitions.len() > 1;
        let batch =
            if is_mixed { arrow_select::take::take_record_batch(&batch, &UInt32Array::from(order))? } else { batch };
        Ok(PartitionedRows { batch, partitions })
    }
}

/// Whether a column of the first type takes every value of the second.
fn holds(held: &PrimitiveType, given: &PrimitiveType) -> bool {
    use PrimitiveType::*;
    match (held, given) {
        (Long, Int) | (Double, Float) => true,
        (Decimal { precision, scale }, Decimal { precision: digits, scale: given }) => {
            precision >= digits && scale == given
        }
        _ => held == given,
    }
}

/// A column's cells are null or all of one kind, which is that of `kind`.
fn array<'a>(cells: impl ExactSizeIterator<Item = Cell<'a>> + Clone, kind: &DataType) -> ArrayRef {
    fn numbers<T: ArrowPrimitiveType>(values: impl Iterator<Item = Option<T::Native>>, kind: &DataType) -> ArrayRef {
        Arc::new(PrimitiveArray::<T>::from_iter(values).with_data_type(kind.clone()))
    }
    let integers = cells.clone().map(|cell| match cell {
        Cell::Int(number) => Some(number),
        Cell::Date(days) => Some(days.into()),
        Cell::Time(seconds, nanoseconds) => Some(seconds * 1_000_000 + i64::from(nanoseconds / 1000)),
        _ => None,
    });
    let floats = cells.clone().map(|cell| if let Cell::Float(number) = cell { Some(number) } else { None });
    match kind {
        DataType::Int32 => numbers::<types::Int32Type>(integers.map(|number| Some(number? as i32)), kind),
        DataType::Date32 => numbers::<types::Date32Type>(integers.map(|number| Some(number? as i32)), kind),
        DataType::Int64 => numbers::<types::Int64Type>(integers, kind),
        DataType::Timestamp(..) => numbers::<types::TimestampMicrosecondType>(integers, kind),
        DataType::Float32 => numbers::<types::Float32Type>(floats.map(|number| Some(number? as f32)), kind),
        DataType::Float64 => numbers::<types::Float64Type>(floats, kind),
        DataType::Decimal128(..) => numbers::<types::Decimal128Type>(
            cells.map(|cell| if let Cell::Decimal(scaled) = cell { Some(scaled) } else { None }),
            kind,
        ),
        DataType::Boolean => Arc::new(BooleanArray::from_iter(
            cells.map(|cell| if let Cell::Boolean(truth) = cell { Some(truth) } else { None }),
        )),
        DataType::LargeBinary => Arc::new(LargeBinaryArray::from_iter(
            cells.map(|cell| if let Cell::Binary(bytes) = cell { Some(bytes) } else { None }),
        )),
        _ => {
            let texts = cells.map(|cell| if let Cell::Text(text) = cell { Some(text) } else { None });
            let mut builder = StringBuilder::with_capacity(texts.len(), texts.clone().flatten().map(str::len).sum());
            builder.extend(texts);
            Arc::new(builder.finish())
        }
    }
}
