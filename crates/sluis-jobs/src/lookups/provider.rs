//! What serves a rule's requests. It only reads: when to read, and what to do about an error, is not its concern.

use std::sync::Arc;

use async_trait::async_trait;
use sluis_rules::request::{Logstore, Schedule};
use sluis_rules::{Request, Supply};

use crate::ConnectorError;

/// What a job may take from outside.
pub trait Provider: Send + Sync {
    /// Whether the logstore is one of the job's own hub, if it has one.
    fn leaves_to_hub(&self, _: &Logstore) -> bool {
        true
    }

    /// Does no I/O yet.
    fn open(&self, request: &Request) -> Result<Opened, ConnectorError>;
}

/// A resource that is ready to be read.
pub enum Opened {
    /// It is this, for good.
    Fixed(Supply),
    /// It is held in memory.
    Whole(Box<dyn Loader>),
    /// It is asked for each batch's keys.
    ByKey(Arc<dyn KeyedLookup>),
}

impl Opened {
    pub(super) fn schedule(&self) -> Schedule {
        if let Self::Whole(loader) = self { loader.schedule() } else { Schedule::default() }
    }
}

/// Reads a resource, again and again.
#[async_trait]
pub trait Loader: Send + Sync {
    /// The resource as it is now, or `None` if it is as it was at the last success. The first success gives it.
    async fn load(&mut self) -> Result<Option<Supply>, ConnectorError>;

    /// When it wants to be read.
    fn schedule(&self) -> Schedule;
}

/// A store that is too large or too lively to hold.
#[async_trait]
pub trait KeyedLookup: Send + Sync {
    /// What each key has, in order.
    async fn find(&self, keys: &[String]) -> Result<Vec<Option<Vec<u8>>>, ConnectorError>;
}
