//! Why the hub does not do something.

use std::fmt;

use sluis_log::group::GroupError;
use sluis_store::{CatalogError, CommitError, Cursor, ShardId, StoreError};

use crate::{Action, ProjectName, QualifiedName, SettingError};

/// Why the hub does not do something. Nothing has changed, unless a store's error says that it may have.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum HubError {
    #[error("{who} may not log:{action:?} on {resource}")]
    Denied { who: String, action: Action, resource: String },
    #[error("the project {0} does not exist")]
    NoProject(ProjectName),
    #[error("the logstore {0} does not exist")]
    NoLogstore(QualifiedName),
    #[error("the logstore {0} has no shard {1}")]
    NoShard(QualifiedName, ShardId),
    #[error("the shard has no cursor {0}")]
    NoCursor(Cursor),
    #[error("the project {0} exists already")]
    ProjectExists(ProjectName),
    #[error("the logstore {0} exists already")]
    LogstoreExists(QualifiedName),
    #[error("there is no {0} {1}")]
    Missing(Kind, String),
    #[error("the {0} {1} exists already")]
    Taken(Kind, String),
    #[error("the {0} is refused: {1}")]
    Invalid(Kind, String),
    #[error("the consumer {0} does not hold shard {1}")]
    NotHolder(String, ShardId),
    #[error("a logstore has at most {0} consumer groups")]
    TooManyGroups(usize),
    #[error("a stored log group cannot be read: {0}")]
    Unreadable(#[from] GroupError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error("the catalog's document {key} is not valid: {cause}")]
    Document { key: String, cause: String },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Catalog(#[from] CatalogError),
    #[error(transparent)]
    Commit(#[from] CommitError),
}

/// What an error is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Kind {
    Name,
    Shard,
    Tag,
    Group,
    Consumer,
    Index,
    Query,
    Processor,
    Job,
    Key,
    Policy,
    Role,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&if *self == Self::Group {
            "consumer group".into()
        } else {
            format!("{self:?}").to_lowercase()
        })
    }
}

impl HubError {
    pub(crate) fn document(key: &str, cause: impl ToString) -> Self {
        Self::Document { key: key.into(), cause: cause.to_string() }
    }
}
