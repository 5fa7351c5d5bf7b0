//! How a command ends badly. The exit status tells a script whether anything may have changed.

use std::io;
use std::process::ExitCode;

use crate::progress;

/// Why a command did not finish its work. A plain `?` gives `Failed`; `.or_refuse()?` gives `Refused`.
#[derive(Debug)]
pub(crate) enum Failure {
    /// Status 2: a bad flag, rule, mapping or config. Nothing has changed.
    Refused(anyhow::Error),
    /// Status 1: the work began, and could not be finished.
    Failed(anyhow::Error),
}

impl Failure {
    /// Shows the error with its causes, and gives the exit status.
    pub(crate) fn report(self) -> ExitCode {
        let (error, status) = match self {
            Self::Refused(error) => (error, 2),
            // Whoever read the output, such as `head`, has seen enough.
            Self::Failed(error)
                if error.downcast_ref().is_some_and(|cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe) =>
            {
                return ExitCode::SUCCESS;
            }
            Self::Failed(error) => (error, 1),
        };
        progress::say(format_args!("error: {error:#}"));
        ExitCode::from(status)
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Marks an error as one that was found before anything changed.
pub(crate) trait OrRefuse<T> {
    /// Turns the error into [`Failure::Refused`].
    fn or_refuse(self) -> Result<T, Failure>;
}

impl<T, E: Into<anyhow::Error>> OrRefuse<T> for Result<T, E> {
    fn or_refuse(self) -> Result<T, Failure> {
        self.map_err(|error| Failure::Refused(error.into()))
    }
}
