//! The commands, one module each: its `Arguments` and its `execute`.

mod init;

use clap::Subcommand;

use crate::failure::Failure;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a working example: a config, a rule and a sample log
    Init(init::Arguments),
}

impl Command {
    pub(crate) fn execute(self) -> Result<(), Failure> {
        match self {
            Self::Init(arguments) => init::execute(arguments),
        }
    }
}
