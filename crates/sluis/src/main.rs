//! The `sluis` command.
//!
//! Results go to standard output; progress, summaries and errors to standard error. The exit status is 0 when
//! the work is done, 1 when it failed while running, and 2 when it was refused with nothing changed.

mod commands;
mod config;
mod failure;
mod grid;
mod node;
mod ordered;
mod progress;
mod standalone;

use std::process::ExitCode;

use clap::Parser;
use tracing::level_filters::LevelFilter;

/// A log hub in one binary: takes logs in, transforms them, and ships them into tables, exactly once.
#[derive(Parser)]
#[command(name = "sluis", version, max_term_width = 110)]
struct CommandLine {
    #[command(subcommand)]
    command: commands::Command,

    /// The least severe messages to show: off, error, warn, info, debug or trace
    #[arg(long, global = true, env = "SLUIS_LOG", default_value = "info", value_name = "LEVEL")]
    log_level: LevelFilter,
}

fn main() -> ExitCode {
    let CommandLine { command, log_level } = CommandLine::parse();
    tracing_subscriber::fmt().with_max_level(log_level).with_target(false).with_writer(|| progress::Stderr).init();
    match command.execute() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
