//! The commands, one module each: its `Arguments` and its `execute`.

mod init;
mod options;
mod transform;

use clap::Subcommand;

use crate::failure::Failure;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a working example: a config, a rule and a sample log
    Init(init::Arguments),
    /// Run a rule on files or standard input, and print JSON lines
    Transform(transform::Arguments),
}

impl Command {
    pub(crate) fn execute(self) -> Result<(), Failure> {
        match self {
            Self::Init(arguments) => init::execute(arguments),
            Self::Transform(arguments) => transform::execute(arguments),
        }
    }
}
