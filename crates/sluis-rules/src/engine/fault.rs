//! Why a call has no result. Its language decides whether that is a null or a failed log.

use std::fmt;

use super::Value;

pub(crate) type Answer<'a> = Result<Value<'a>, Fault>;

#[derive(Debug)]
pub(crate) struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    message: String,
    /// A limit fails the log in every language, since a null in its place would hide the loss.
    is_limit: bool,
}

impl Fault {
    #[cold]
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Details { message: message.to_string(), is_limit: false }))
    }

    #[cold]
    pub(crate) fn limit(message: impl fmt::Display) -> Self {
        Self(Box::new(Details { message: message.to_string(), is_limit: true }))
    }

    pub(crate) fn is_limit(&self) -> bool {
        self.0.is_limit
    }

    /// Names the function that it happened in.
    #[cold]
    pub(crate) fn within(mut self, function: &str) -> Self {
        self.0.message = format!("{function}: {}", self.0.message);
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

/// A [`Fault`] with a message that is written as for `format!`.
macro_rules! fault {
    ($($message:tt)*) => { $crate::engine::Fault::new(format_args!($($message)*)) };
}
pub(crate) use fault;

pub(crate) trait OrFault<T> {
    fn or_fault(self, message: impl fmt::Display) -> Result<T, Fault>;
}

impl<T> OrFault<T> for Option<T> {
    #[inline]
    fn or_fault(self, message: impl fmt::Display) -> Result<T, Fault> {
        self.ok_or_else(|| Fault::new(message))
    }
}
