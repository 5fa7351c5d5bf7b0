//! What a rule needs from outside.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::{Fault, OrFault};
use crate::{RowSelection, Supply, Table, TableError};

/// One resource, as a rule describes it. It has no `Debug`, since it may hold a password.
#[derive(Clone, PartialEq)]
pub enum Request {
    /// A job's parameter, or a secret, as text.
    Parameter(String),
    /// A table.
    Database(Database),
    /// A table, made of a logstore's logs.
    Logstore(Logstore),
    /// An object in a bucket.
    Object(Object),
    /// The operator's database of places, in MaxMind's format, as bytes.
    Places,
    /// Values that are asked for by key.
    Redis(Redis),
}

/// When a resource is read again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    /// `None` if it is read once.
    pub interval: Option<Duration>,
    /// The wait after a first failure, which doubles with each further one.
    pub first_retry: Duration,
    /// The most that it grows to.
    pub longest_retry: Duration,
}

impl Default for Schedule {
    fn default() -> Self {
        Self { interval: None, first_retry: Duration::from_secs(1), longest_retry: Duration::from_mins(1) }
    }
}

/// A query of MySQL or PostgreSQL.
#[derive(Clone, PartialEq)]
pub struct Database {
    /// Which server.
    pub server: Server,
    /// Which database on it.
    pub database: String,
    /// Which rows.
    pub source: TableSource,
    /// What is kept of them.
    pub selection: Arc<RowSelection>,
    /// A column whose value grows whenever a row changes.
    pub update_time_key: Option<String>,
    /// Whether to insist on TLS.
    pub use_ssl: bool,
    /// When to read what has changed.
    pub schedule: Schedule,
    /// How often to read all of it even so, which notices rows that were deleted outright.
    pub full_refresh_interval: Option<Duration>,
}

/// A database server.
#[derive(Clone, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Server {
    /// One of the operator's connections.
    Named(String),
    Given {
        is_postgres: bool,
        address: String,
        username: String,
        password: String,
    },
}

/// Rows of a database.
#[derive(Clone, Debug, PartialEq)]
pub enum TableSource {
    /// All of a table.
    Table(String),
    /// What one SELECT gives.
    Select(String),
}

impl TableSource {
    /// It is run as a subquery in a transaction that only reads, so this check is for the sake of an early message.
    pub(crate) fn select(query: &str) -> Result<Self, Fault> {
        let query = query.trim().trim_end_matches(';');
        let first = query.split(|character: char| !character.is_alphabetic()).find(|word| !word.is_empty());
        let reads = first.is_some_and(|first| ["select", "with"].iter().any(|word| first.eq_ignore_ascii_case(word)));
        reads.then(|| Self::Select(query.into())).or_fault("the query must be a SELECT")
    }
}

/// The logs of a logstore.
#[derive(Clone, PartialEq)]
pub struct Logstore {
    /// Where the logstore is.
    pub login: Login,
    /// `project/logstore`
    pub name: String,
    /// The arrival time to begin at, in Unix seconds: 0 for the oldest log, `None` for now.
    pub from: Option<i64>,
    /// The arrival time to end before. With one, it is read once.
    pub to: Option<i64>,
    /// What is kept of each log.
    pub selection: Arc<RowSelection>,
    /// How long a row stays after its log arrived.
    pub ttl: Option<Duration>,
    /// When to read on.
    pub schedule: Schedule,
}

impl Logstore {
    /// Its schedule, which has no interval if it has an end.
    pub fn following(&self) -> Schedule {
        Schedule { interval: self.schedule.interval.filter(|_| self.to.is_none()), ..self.schedule }
    }
}

/// A service, and a key to it. Any part may be empty.
#[derive(Clone, Default, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Login {
    pub endpoint: String,
    pub key_id: String,
    pub key_secret: String,
}

/// An object in S3-compatible storage. It is supplied as its bytes.
#[derive(Clone, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Object {
    pub login: Login,
    pub bucket: String,
    pub key: String,
    pub schedule: Schedule,
}

/// A Redis database.
#[derive(Clone, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Redis {
    pub host: String,
    pub port: u16,
    pub database: i64,
    pub username: Option<String>,
    pub password: Option<String>,
    /// How often a look-up is tried again at once, before its job waits.
    pub retries: usize,
}

/// Without any secret. An address may have come from one, but is none.
impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Parameter(name) => write!(out, "the parameter `{name}`"),
            Self::Database(Database {
                server: Server::Named(place) | Server::Given { address: place, .. },
                database,
                source,
                ..
            }) => match source {
                TableSource::Table(table) => write!(out, "the table {table} of {database} at {place}"),
                TableSource::Select(_) => write!(out, "a query of {database} at {place}"),
            },
            Self::Logstore(logstore) => write!(out, "the logstore {}", logstore.name),
            Self::Object(Object { bucket, key, .. }) => write!(out, "the object {bucket}/{key}"),
            Self::Places => out.write_str("the database of places"),
            Self::Redis(Redis { host, port, .. }) => write!(out, "Redis at {host}:{port}"),
        }
    }
}

impl Request {
    /// What some text gives, if it stands in for this resource: as CSV for a table, as itself for an object. `None`
    /// for the other kinds.
    pub fn stand_in(&self, text: &str) -> Option<Result<Supply, TableError>> {
        match self {
            Self::Database(Database { selection, .. }) | Self::Logstore(Logstore { selection, .. }) => {
                Some(Table::from_csv(text, selection).map(|table| Supply::Table(Arc::new(table))))
            }
            Self::Object(_) => Some(Ok(Supply::Bytes(text.as_bytes().into()))),
            Self::Parameter(_) | Self::Places | Self::Redis(_) => None,
        }
    }
}
