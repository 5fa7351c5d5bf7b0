//! The sources and sinks that jobs can name. Each only reads or writes; the runner does the rest.

mod files;
mod iceberg;

pub use files::{FileSource, PatternError};
pub use iceberg::IcebergSink;
