//! The formats, from bytes to logs and back.

mod groups;
mod json;
mod text;
