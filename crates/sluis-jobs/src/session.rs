//! One attempt at a job, from its last commit to its first error. Nothing of an attempt is used by the next, so the
//! way back from an error is the same as from a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::TryFutureExt;
use sluis_hub::{Action, Hub, LogstoreSettings, Principal, QualifiedName};
use sluis_log::group::PackedGroup;
use sluis_store::{Append, LogstoreId, ShardAddress};
use tokio::sync::{OnceCell, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::feed::{Event, Feed};
use crate::ledger::{Ledger, Step};
use crate::logstore_source::LogstoreReader;
use crate::lookups::{Lookups, WithLogstores};
use crate::process::{Parcel, Processed, Processor};
use crate::{Destination, Input, Job, JobError, Mode, SinkContext, SinkWriter, SourceReader, Status, Target};

/// A step is committed once it holds this much for logstores.
const STEP_BYTES: usize = 4 << 20;
/// With a backlog, it is committed at this age, unless a sink would rather wait.
const STEP_AGE: Duration = Duration::from_secs(1);

/// What all attempts at a job share.
pub(crate) struct Assignment {
    pub(crate) hub: Arc<Hub>,
    pub(crate) job: Arc<Job>,
    pub(crate) mode: Mode,
    pub(crate) upstream: BTreeSet<QualifiedName>,
    pub(crate) no_more_comes: CancellationToken,
    pub(crate) stop: CancellationToken,
    pub(crate) status: watch::Sender<Status>,
    /// They outlive an attempt, so that a sink's trouble costs no table its last good version.
    pub(crate) lookups: Arc<OnceCell<Arc<Lookups>>>,
}

struct Session<'a> {
    assignment: &'a Assignment,
    ledger: Ledger,
    sinks: BTreeMap<Target, Box<dyn SinkWriter>>,
    open: Option<OpenStep>,
    has_warned: bool,
}

struct OpenStep {
    step: Step,
    began: Instant,
    bytes: usize,
    logstores: BTreeMap<LogstoreId, QualifiedName>,
    written: BTreeSet<Target>,
}

/// Ends well once the job is drained or told to stop.
pub(crate) async fn attempt(assignment: &Assignment) -> Result<(), JobError> {
    let Some(session) = assignment.stop.run_until_cancelled(Session::open(assignment)).await else { return Ok(()) };
    let mut session = session?;
    let mut feed = session.feed().await?;
    let mut is_caught_up = false;
    loop {
        let due = session.due(is_caught_up);
        if due.is_some_and(|due| due <= Instant::now()) {
            session.commit().await?;
            continue;
        }
        let event = tokio::select! {
            biased;
            () = assignment.stop.cancelled() => Ok(Event::Drained),
            () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => continue,
            event = feed.next() => event,
        };
        is_caught_up = matches!(event, Ok(Event::CaughtUp));
        match event {
            Ok(Event::Processed(processed)) => session.take(processed).await?,
            Ok(Event::CaughtUp) if session.open.is_none() => session.report(),
            Ok(Event::CaughtUp) => {}
            // What came before a source's error is good.
            ended => return session.commit().await.and(ended.map(drop)),
        }
    }
}

impl<'a> Session<'a> {
    async fn open(assignment: &'a Assignment) -> Result<Self, JobError> {
        let Assignment { hub, job, status, .. } = assignment;
        let (ledger, identity) = (Ledger::open(&**hub.store(), job).await?, hub.identity().await?);
        status.send_modify(|status| status.counts = ledger.progress.counts.clone());
        let mut sinks = BTreeMap::new();
        for (target, destination) in &job.targets {
            if let Destination::Outside(sink) = destination {
                let writer = [Some(identity.as_str()), Some(&job.name), target.name()].into_iter().flatten();
                let (pending, published) = (ledger.progress.pending.get(target), ledger.progress.published.get(target));
                let context = SinkContext { writer: &Vec::from_iter(writer).join("."), pending, published };
                sinks.insert(target.clone(), sink.open(context).await?);
            }
        }
        let mut session = Self { assignment, ledger, sinks, open: None, has_warned: false };
        session.publish().await?;
        if let Some(rule) = job.rule.clone() {
            let provider = WithLogstores { hub: hub.clone(), who: job.principal.clone(), others: job.provider.clone() };
            let starting = Lookups::start(rule, Arc::new(provider), hub.clock().clone(), job.limits);
            assignment.lookups.get_or_try_init(|| starting.map_ok(Arc::new)).await?;
        }
        Ok(session)
    }

    async fn feed(&mut self) -> Result<Feed, JobError> {
        let Assignment { hub, job, mode, upstream, no_more_comes, .. } = self.assignment;
        let encoders: BTreeMap<_, _> =
            self.sinks.iter().map(|(target, sink)| (target.clone(), sink.encoder())).collect();
        let position = self.ledger.progress.position.clone();
        let reader: Box<dyn SourceReader> = match &job.input {
            Input::Outside(source) => source.open(position, *mode).await?,
            Input::Logstore(name) => {
                let tags_arrival = encoders.values().any(|encoder| encoder.needs_arrival());
                Box::new(LogstoreReader::new(hub.clone(), job, name.clone(), position, tags_arrival))
            }
        };
        let processor = Processor {
            hub: hub.clone(),
            job: job.clone(),
            lookups: self.assignment.lookups.get().cloned(),
            encoders,
            upstream: upstream.clone(),
        };
        Ok(Feed::start(reader, processor, no_more_comes.clone()))
    }

    /// When the open step is to be committed.
    fn due(&self, is_caught_up: bool) -> Option<Instant> {
        let open = self.open.as_ref()?;
        let written = || open.written.iter().filter_map(|target| self.sinks.get(target));
        let delay = match written().map(|sink| sink.max_delay()).min() {
            _ if open.bytes >= STEP_BYTES || written().any(|sink| sink.is_full()) => Duration::ZERO,
            Some(delay) => delay,
            None if is_caught_up => Duration::ZERO,
            None => STEP_AGE,
        };
        Some(open.began + delay)
    }

    async fn take(
        &mut self,
        Processed { parcels, payloads, letters, counts, advance }: Processed,
    ) -> Result<(), JobError> {
        let Assignment { hub, job, .. } = self.assignment;
        let open = self.open.get_or_insert_with(OpenStep::new);
        for Parcel { logstore, key, lane, groups } in parcels {
            open.logstores.entry(logstore.id).or_insert_with(|| logstore.name.clone());
            open.append(logstore.shard_for(key, lane), groups);
        }
        for (target, payload) in payloads {
            let sink = self.sinks.get_mut(&target).ok_or_else(|| JobError::Bug(format!("the {target} is not open")))?;
            sink.write(payload).await?;
            open.written.insert(target);
        }
        if let Some(reason) = letters.first_reason {
            // With the operator's rights: a job that may not keep its dead letters would have to lose them.
            let logstore =
                hub.ensure_logstore(&Principal::Root, &job.dead_letters, 1, &LogstoreSettings::default()).await?;
            open.append(logstore.shard_for(None, 0), letters.groups);
            if !std::mem::replace(&mut self.has_warned, true) {
                tracing::warn!("job {}: dead letters go to {}; the first is from {reason}", job.name, job.dead_letters);
            }
        }
        if counts.missed > 0 {
            tracing::warn!("job {}: {} logs expired before they were read", job.name, counts.missed);
        }
        open.step.counts.add(&counts);
        open.step.advance.extend(advance);
        Ok(())
    }

    async fn commit(&mut self) -> Result<(), JobError> {
        let Some(OpenStep { mut step, logstores, written, .. }) = self.open.take() else { return Ok(()) };
        let hub = &self.assignment.hub;
        for (target, sink) in self.sinks.iter_mut().filter(|(target, _)| written.contains(target)) {
            let intent = sink.prepare(&self.ledger.position_after(&step)).await?;
            step.intents.insert(target.clone(), intent);
        }
        for (id, name) in logstores {
            if hub.logstore_for(&Principal::Root, Action::GetLogStore, &name)?.id != id {
                return Err(JobError::Deleted(name));
            }
        }
        self.ledger.commit(step).await?;
        self.publish().await.map(|()| self.report())
    }

    async fn publish(&mut self) -> Result<(), JobError> {
        for (target, intent) in self.ledger.progress.pending.clone() {
            let gone =
                || format!("logs that were prepared for the {target} wait for it; put it back until the job has run");
            self.sinks.get_mut(&target).ok_or_else(|| JobError::Connector(gone().into()))?.publish(&intent).await?;
            self.ledger.settle(&target).await?;
        }
        Ok(())
    }

    /// Says that all is well.
    fn report(&self) {
        self.assignment
            .status
            .send_replace(Status { counts: self.ledger.progress.counts.clone(), ..Status::default() });
    }
}

impl OpenStep {
    fn new() -> Self {
        Self {
            step: Step::default(),
            began: Instant::now(),
            bytes: 0,
            logstores: BTreeMap::new(),
            written: BTreeSet::new(),
        }
    }

    fn append(&mut self, shard: ShardAddress, groups: Vec<PackedGroup>) {
        self.bytes += groups.iter().map(|group| group.bytes.len() + size_of::<Append>()).sum::<usize>();
        self.step.appends.extend(groups.into_iter().map(|group| Append { shard, group, client: None }));
    }
}
