//! Iceberg tables, written exactly once.
//!
//! A [`TableWriter`] *stages* rows as files that no snapshot refers to, and describes them in a [`Staged`]. Publishing
//! that adds a snapshot and, in the same commit, notes its id in a property of the table. The commit is made only if
//! the property still names the one staged before, so publishing again changes nothing, and a second writer with
//! the same history is fenced.

mod catalog;
mod commit;
mod data_files;
mod encoder;
mod expiry;
mod layout;
mod local_storage;
mod sample;
mod writer;

pub use self::catalog::{Catalog, TableName};
pub use self::encoder::{Encoder, PartitionedRows};
pub use self::layout::Layout;
pub use self::sample::Sample;
pub use self::writer::{Staged, TableWriter};

/// Why a table cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum TableError {
    #[error("there is no table {name}; {}", if known.is_empty() { "there are none at all".into() } else { format!("there are {}", known.join(", ")) })]
    Missing { name: TableName, known: Vec<String> },
    #[error("the table {table} does not fit the mapping: {cause}")]
    Misfit { table: String, cause: String },
    #[error("another process has written to the table {0} as this job; is a copy of the data folder in use?")]
    Fenced(TableName),
    #[error(
        "the table {table} belongs to the warehouse {home}, and Iceberg's paths are absolute; move the data folder back, or link to it from there"
    )]
    Moved { table: TableName, home: String },
    #[error("the table {0} is changed by others so often that no commit gets through")]
    Contended(TableName),
    #[error(transparent)]
    Iceberg(#[from] iceberg::Error),
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
    #[error("the catalog's database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}
