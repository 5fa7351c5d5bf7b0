//! The schema and the partitioning that a mapping asks of a table.

use std::sync::Arc;

use iceberg::spec::{NestedField, PartitionSpec, PrimitiveType, Schema, Transform, Type};

use crate::{Column, ColumnType, Mapping, MappingError};

/// A [`Mapping`] that Iceberg can hold.
#[derive(Debug)]
pub struct Layout {
    pub(super) mapping: Mapping,
    pub(super) schema: Schema,
    pub(super) partitioning: PartitionSpec,
}

impl Layout {
    /// Checks the partitions' transforms.
    pub fn new(mapping: Mapping) -> Result<Self, MappingError> {
        let refuse = |cause: iceberg::Error| MappingError(cause.message().into());
        let fields = mapping.columns().iter().zip(1..).map(|(column, id)| Arc::new(field(column, id)));
        let schema = Schema::builder().with_fields(fields).build().map_err(refuse)?;
        let mut partitioning = PartitionSpec::builder(schema.clone());
        for column in mapping.columns() {
            for written in &column.partitions {
                let unknown = || {
                    MappingError(format!(
                        "{written:?} is no transform; use year, month, day, hour, bucket[N] or truncate[N]"
                    ))
                };
                let is_usable = |transform: &Transform| {
                    !matches!(transform, Transform::Unknown | Transform::Bucket(0) | Transform::Truncate(0))
                };
                let transform = written.parse().ok().filter(is_usable).ok_or_else(unknown)?;
                let suffix = written.split('[').next().filter(|_| transform != Transform::Identity);
                let name = suffix.map_or_else(|| column.name.clone(), |suffix| format!("{}_{suffix}", column.name));
                partitioning = partitioning.add_partition_field(&column.name, name, transform).map_err(refuse)?;
            }
        }
        Ok(Self { partitioning: partitioning.build().map_err(refuse)?, schema, mapping })
    }

    /// The mapping.
    pub fn mapping(&self) -> &Mapping {
        &self.mapping
    }
}

pub(super) fn field(column: &Column, id: i32) -> NestedField {
    NestedField::new(id, &column.name, Type::Primitive(primitive(&column.kind)), !column.is_nullable)
}

pub(super) fn primitive(kind: &ColumnType) -> PrimitiveType {
    match *kind {
        ColumnType::Boolean => PrimitiveType::Boolean,
        ColumnType::Int(..=32) => PrimitiveType::Int,
        ColumnType::Int(_) => PrimitiveType::Long,
        ColumnType::Float => PrimitiveType::Float,
        ColumnType::Double => PrimitiveType::Double,
        ColumnType::Decimal { precision, scale } => {
            PrimitiveType::Decimal { precision: precision.into(), scale: scale.into() }
        }
        ColumnType::Text(_) | ColumnType::Json => PrimitiveType::String,
        ColumnType::Binary => PrimitiveType::Binary,
        ColumnType::Date => PrimitiveType::Date,
        ColumnType::Datetime | ColumnType::Timestamp => PrimitiveType::Timestamptz,
        ColumnType::TimestampNtz => PrimitiveType::Timestamp,
    }
}
