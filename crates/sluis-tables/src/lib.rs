//! Logs as the rows of tables: one [`Mapping`] for every kind of table, and the writers.

pub mod iceberg;
mod mapping;

pub use mapping::{Cell, Column, ColumnSpec, ColumnType, Mapping, MappingError, MappingSpec, Rows};
