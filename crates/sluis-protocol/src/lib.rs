//! The wire protocol of Simple Log Service, for either end of a connection.
//!
//! Nothing here does I/O or knows a hub: it turns headers, query strings and bodies into values, and back.

pub mod compression;
pub mod cursor;
mod error;
pub mod header;
mod host;
pub mod message;
mod query;
pub mod signature;

pub use error::{ApiError, ErrorCode};
pub use host::project_named_by;
pub use query::Query;
