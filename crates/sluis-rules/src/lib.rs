//! Rule languages, compiled to one program.

pub mod time;
