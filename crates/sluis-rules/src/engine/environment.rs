//! What a program is given for one batch, besides the logs.

use std::cell::RefCell;
use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;

use super::Prepared;

/// What a rule may do with one log. A log that meets a limit fails, in every language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The size of a value that the rule makes.
    pub max_value_bytes: usize,
    /// The size of all that the rule makes on the way. A call of a lambda counts as 16 bytes.
    pub max_work_bytes: usize,
    /// How many logs are made from it.
    pub max_logs: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_value_bytes: 16 << 20, max_work_bytes: 128 << 20, max_logs: 10_000 }
    }
}

/// The surroundings of one batch.
pub struct Environment {
    pub(super) now: Timestamp,
    pub(super) limits: Limits,
    /// What was prepared from values of this batch, by preparer and arguments.
    pub(super) prepared: RefCell<HashMap<(usize, String), Prepared>>,
    /// Keeps those alive while values point at them.
    pub(super) kept: typed_arena::Arena<Prepared>,
}

impl Environment {
    /// `now` is what the clock tells every log of the batch.
    pub fn new(now: Timestamp, limits: Limits) -> Self {
        Self { now, limits, prepared: RefCell::default(), kept: typed_arena::Arena::with_capacity(1) }
    }
}
