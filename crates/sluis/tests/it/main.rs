//! The binary, as its users run it.

mod cases;
mod config;
mod folder;
mod lookups;
mod preview;
mod run;
mod transform;
