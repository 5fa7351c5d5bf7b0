use std::sync::Arc;

use sluis_hub::{HashKey, Hub, Limits, LogstoreSettings, Parts, Principal, QualifiedName, QueryLimits, Write};
use sluis_io::ManualClock;
use sluis_log::group;
use sluis_log::{Batch, Field};
use sluis_store::{LocalOptions, LocalStore};
use tempfile::TempDir;

pub(crate) const ROOT: &Principal = &Principal::Root;

pub(crate) struct Fixture {
    pub(crate) hub: Hub,
    pub(crate) store: Arc<LocalStore>,
    pub(crate) clock: Arc<ManualClock>,
    pub(crate) name: QualifiedName,
    _folder: TempDir,
}

impl Fixture {
    /// With the logstore `name`.
    pub(crate) async fn new(shards: u32, settings: &LogstoreSettings) -> Self {
        let (folder, clock) = (TempDir::new().expect("a folder"), Arc::new(ManualClock::new(jiff::Timestamp::now())));
        let options = LocalOptions { clock: clock.clone(), ..LocalOptions::default() };
        let store = Arc::new(LocalStore::open(folder.path(), options).expect("it opens"));
        let limits = Limits {
            shard_bytes_per_second: 1,
            query: QueryLimits { max_memory_bytes: 1 << 20, max_seconds: 600 },
            ..Limits::default()
        };
        let hub = Hub::new(Parts {
            store: store.clone(),
            catalog: store.clone(),
            clock: clock.clone(),
            root_key: None,
            limits,
        });
        let name = "shop/raw".parse().expect("a name");
        hub.ensure_logstore(ROOT, &name, shards, settings).await.expect("it is made");
        Self { hub, store, clock, name, _folder: folder }
    }

    pub(crate) async fn write(&self, key: Option<HashKey>) {
        let mut logs = Batch::new();
        logs.push([Field::new("a", "1")]);
        self.write_logs(key, &logs).await;
    }

    pub(crate) async fn write_logs(&self, key: Option<HashKey>, logs: &Batch<'_>) {
        let groups = group::encode(logs, 0, self.hub.limits()).groups;
        self.hub.write(ROOT, &self.name, Write { key, groups, ..Write::default() }).await.expect("it is stored");
    }
}
