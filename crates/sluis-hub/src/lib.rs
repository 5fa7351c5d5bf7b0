//! The hub: projects, logstores and their shards, over a store and a catalog.
//!
//! Every operation takes a [`Principal`] and checks it before it looks at anything, so a caller learns nothing of
//! what it may not use. The API, the jobs and the command line are all callers of these operations.

mod access;
mod documents;
mod error;
mod logs;
mod logstores;
mod name;
mod projects;
mod root_key;
mod settings;
mod shard;
mod upkeep;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use sluis_io::Clock;
use sluis_log::group::GroupLimits;
use sluis_store::{Catalog, Store};

pub use self::access::{Action, Principal};
use self::documents::Documents;
pub use self::error::HubError;
pub use self::logs::Start;
pub use self::logstores::Logstore;
pub use self::name::{LogstoreName, NameError, ProjectName, QualifiedName};
pub use self::projects::Project;
pub use self::root_key::{AccessKey, RootKeyError};
pub use self::settings::{LogstoreSettings, ProjectSettings, QueryMode, SettingError, Telemetry};
pub use self::shard::{HashKey, InvalidHashKey, Shard};

/// What a [`Hub`] runs on.
pub struct Parts {
    /// Holds the logs.
    pub store: Arc<dyn Store>,
    /// Holds all else.
    pub catalog: Arc<dyn Catalog>,
    /// Tells the time.
    pub clock: Arc<dyn Clock>,
    /// The key that may do anything. A hub without a listener needs none.
    pub root_key: Option<AccessKey>,
    /// Of one write.
    pub limits: GroupLimits,
}

/// The hub.
pub struct Hub {
    store: Arc<dyn Store>,
    documents: Documents,
    clock: Arc<dyn Clock>,
    root_key: Option<AccessKey>,
    limits: GroupLimits,
    /// Spreads writes that have no key over the shards.
    turn: AtomicU64,
}

impl Hub {
    /// A hub on these parts.
    pub fn new(Parts { store, catalog, clock, root_key, limits }: Parts) -> Self {
        Self { store, documents: Documents::new(catalog), clock, root_key, limits, turn: AtomicU64::new(0) }
    }

    /// The store, for those who commit several things at once. It checks no rights: see [`Hub::logstore_for`].
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// The hub's clock.
    pub fn clock(&self) -> &Arc<dyn Clock> {
        &self.clock
    }

    /// The limits of one write.
    pub fn limits(&self) -> &GroupLimits {
        &self.limits
    }

    /// A random name that this hub keeps for life, and that a copy of its data shares.
    pub async fn identity(&self) -> Result<String, HubError> {
        const KEY: &str = "identity";
        let made = self.documents.transact(|changes| match self.documents.get::<String>(KEY)? {
            Some(identity) => Ok(identity.value),
            None => changes.create(KEY.into(), format!("{:016x}", rand::random::<u64>())),
        });
        Ok(made.await?.to_string())
    }
}
