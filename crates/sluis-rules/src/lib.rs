//! Rules: several languages, one engine. Nothing here does I/O.
//!
//! A language's front end checks a rule and lowers it to a [`Program`]. All that differs between the languages, such
//! as what an error does or how a number is written, is decided then, so the engine never asks which one it runs.
//! A language's function is a row in a table, [`Function`], that binds its name to a kernel.

mod dialect;
mod engine;
mod error;
mod function;
mod kernels;
mod pattern;
mod spl;
pub mod time;

pub use dialect::Dialect;
pub use engine::{Emission, Environment, Failure, Limits, Outcome, Output, Program, Route};
pub use error::{RuleError, nearest};
pub use function::{Family, Function};
