//! The binary, as its users run it.

mod config;
mod folder;
mod preview;
mod run;
mod transform;
