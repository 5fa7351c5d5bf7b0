//! The sources and sinks that jobs can name. Each only reads or writes; the runner does the rest.

mod files;

pub use files::{FileSource, PatternError};
