//! Why the hub does not do something.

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

impl HubError {
    pub(crate) fn document(key: &str, cause: impl ToString) -> Self {
        Self::Document { key: key.into(), cause: cause.to_string() }
    }
}
