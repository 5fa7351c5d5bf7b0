//! The commands, one module each: its `Arguments` and its `execute`.

mod functions;
mod init;
mod options;
mod preview;
mod run;
mod serve;
mod table;
mod test;
mod transform;

use clap::Subcommand;

use crate::failure::Failure;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a working example: a config, a rule and a sample log
    Init(init::Arguments),
    /// Run the hub, its API and its jobs
    Serve(serve::Arguments),
    /// Run the jobs of a config until there is nothing left to do
    Run(run::Arguments),
    /// Run a rule on files or standard input, and print JSON lines
    Transform(transform::Arguments),
    /// Show what a rule or a mapping makes of sample logs
    Preview(preview::Arguments),
    /// Check rules against cases of what they should do
    Test(test::Arguments),
    /// List the functions of the rule languages, or explain one
    Functions(functions::Arguments),
    /// Look at Iceberg tables
    #[command(subcommand)]
    Table(table::Arguments),
}

impl Command {
    pub(crate) fn execute(self) -> Result<(), Failure> {
        match self {
            Self::Init(arguments) => init::execute(arguments),
            Self::Serve(arguments) => on_runtime(serve::execute(arguments)),
            Self::Run(arguments) => on_runtime(run::execute(arguments)),
            Self::Transform(arguments) => transform::execute(arguments),
            Self::Preview(arguments) => preview::execute(arguments),
            Self::Test(arguments) => test::execute(arguments),
            Self::Functions(arguments) => functions::execute(arguments),
            Self::Table(arguments) => on_runtime(table::execute(arguments)),
        }
    }
}

fn on_runtime(command: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    tokio::runtime::Runtime::new()?.block_on(command)
}
