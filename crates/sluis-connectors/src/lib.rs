//! The sources, sinks and lookups that jobs can name. Each only reads or writes; the runner does the rest.

mod files;
mod iceberg;
mod lookups;
mod s3;
mod sls;

pub use files::{FileSource, PatternError};
pub use iceberg::IcebergSink;
pub use lookups::{Connection, Directory, LiveDirectory, Outside, SecretSource};
pub use s3::Bucket;
pub use sls::{HubSink, RemoteLogstore, translator};
