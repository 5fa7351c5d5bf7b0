use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use sluis_hub::{Action, Hub, LogstoreSettings, Parts, Principal, QualifiedName};
use sluis_io::SystemClock;
use sluis_io::disk::SimulatedDisk;
use sluis_jobs::{Destination, Input, Job, JobSet, Mode, Runner, Status, Target};
use sluis_log::{Arena, Batch, Needs, group};
use sluis_rules::{Dialect, Limits};
use sluis_store::{Cursor, LocalOptions, LocalStore, ReadLimits};
use tokio_util::sync::CancellationToken;

use crate::lookups::Provided;
use crate::outside::Lines;

/// In the project `shop`, unless it names one.
pub(crate) fn name(logstore: &str) -> QualifiedName {
    logstore.parse().or_else(|_| format!("shop/{logstore}").parse()).expect("a name")
}

/// With the logstores raw, even and odd.
pub(crate) async fn open_hub(disk: &SimulatedDisk) -> Arc<Hub> {
    let options = LocalOptions { disk: Arc::new(disk.clone()), journal_bytes: 4096, ..LocalOptions::default() };
    let store = Arc::new(LocalStore::open(Path::new("/data"), options).expect("it opens"));
    let (clock, limits) = (Arc::new(SystemClock), sluis_hub::Limits::default());
    let hub = Hub::new(Parts { store: store.clone(), catalog: store, clock, root_key: None, limits });
    for logstore in ["raw", "even", "odd"] {
        hub.ensure_logstore(&Principal::Root, &name(logstore), 2, &LogstoreSettings::default())
            .await
            .expect("it is made");
    }
    Arc::new(hub)
}

pub(crate) fn job(job: &str, input: Input, rule: Option<&str>, targets: Vec<(Option<&str>, Destination)>) -> Job {
    Job {
        rule: rule.map(|rule| Arc::new(Dialect::Spl.compile(rule).expect("it compiles"))),

        limits: Limits { max_value_bytes: 100, ..Limits::default() },
        targets: targets.into_iter().map(|(target, to)| (Target::new(target), to)).collect(),
        ..Job::new(job.into(), input, Arc::new(Provided::default()), name("dead"))
    }
}

pub(crate) fn to(logstore: &str) -> Destination {
    Destination::Logstore(name(logstore))
}

/// The logs `n` = 0 and on, with one line after them that is no log.
pub(crate) fn numbers(count: u32) -> Input {
    let lines: String = (0..count).map(|number| format!("{{\"n\":{number},\"kept\":\"yes\"}}\n")).collect();
    Input::Outside(Arc::new(Lines(lines + "no log\n")))
}

pub(crate) fn set(jobs: impl IntoIterator<Item = Job>) -> JobSet {
    let mut set = JobSet::default();
    jobs.into_iter().for_each(|job| set.add(job).expect("it fits"));
    set
}

pub(crate) async fn drain(hub: &Arc<Hub>, jobs: &JobSet) -> Vec<Status> {
    let runner = Runner::new(hub.clone(), jobs.clone()).await.expect("the state is read");
    runner.run(Mode::Drain, &CancellationToken::new()).await;
    runner.statuses().map(|(_, status)| status).collect()
}

pub(crate) async fn logs_of(hub: &Hub, logstore: &str) -> Vec<BTreeMap<String, String>> {
    let (name, mut logs) = (name(logstore), Vec::new());
    for shard in &hub.logstore_for(&Principal::Root, Action::GetLogStore, &name).expect("it exists").shards {
        let (mut from, limits) = (Cursor(0), ReadLimits { groups: 1, bytes: 0 });
        while let Some(stored) =
            hub.read(&Principal::Root, &name, shard.id, from, limits).await.expect("it reads").groups.pop()
        {
            let (raw, arena, mut batch) = (stored.group.unpack().expect("it unpacks"), Arena::new(), Batch::new());
            group::decode(&raw, &[], &arena, &Needs::All, &mut batch).expect("it decodes");
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            logs.extend(batch.iter().map(|log| {
                log.fields().iter().map(|field| (text(field.name), text(field.value.unwrap_or_default()))).collect()
            }));
            from = from.next();
        }
    }
    logs
}

pub(crate) async fn numbers_in(hub: &Hub, logstore: &str) -> Vec<u32> {
    let mut numbers: Vec<_> =
        logs_of(hub, logstore).await.iter().map(|log| log["n"].parse().expect("a number")).collect();
    numbers.sort_unstable();
    numbers
}
