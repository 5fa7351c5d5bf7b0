//! The work of functions and instructions, written once for all languages. Each takes its arguments from the
//! [`Machine`](crate::engine::Machine), in the order that its comment gives.

pub(crate) mod bytes;
pub(crate) mod escape;
pub(crate) mod extract;
pub(crate) mod fields;
pub(crate) mod glob;
pub(crate) mod json;
pub(crate) mod json_path;
pub(crate) mod list;
pub(crate) mod logic;
pub(crate) mod map;
pub(crate) mod number;
pub(crate) mod regex;
pub(crate) mod spooky;
pub(crate) mod text;
pub(crate) mod url;
