//! Runs a set of jobs, each at its own pace, and tries again whatever fails.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use sluis_hub::{Hub, Lag};
use sluis_io::Backoff;
use sluis_store::CommitError;
use tokio::sync::{OnceCell, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::ledger::Progress;
use crate::logstore_source::LogstoreReader;
use crate::session::{Assignment, attempt};
use crate::{Counts, Job, JobError, JobSet, LookupStatus, Lookups, Mode};

/// A job that is being drained gives up after so many failures in a row, which take a few seconds.
const DRAIN_ATTEMPTS: u32 = 6;

/// How a job is doing.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Status {
    /// Of its whole life, as committed.
    pub counts: Counts,
    /// Why it is not going on, if it is not.
    pub error: Option<String>,
    /// Its rule's tables and files, once they are loaded.
    pub lookups: Vec<LookupStatus>,
}

/// The jobs of one hub.
pub struct Runner {
    hub: Arc<Hub>,
    set: JobSet,
    /// Those, and the others that feed them.
    context: JobSet,
    statuses: Vec<watch::Sender<Status>>,
    lookups: Vec<Arc<OnceCell<Arc<Lookups>>>>,
}

impl Runner {
    /// Reads how far each job has come. None runs yet.
    pub async fn new(hub: Arc<Hub>, set: JobSet) -> Result<Self, JobError> {
        let mut statuses = Vec::new();
        for job in set.jobs() {
            let counts = Progress::of(&**hub.store(), job).await?.counts;
            statuses.push(watch::Sender::new(Status { counts, ..Status::default() }));
        }
        Ok(Self {
            hub,
            lookups: statuses.iter().map(|_| Arc::default()).collect(),
            context: set.clone(),
            set,
            statuses,
        })
    }

    /// For the last job of a set, of which others run the rest.
    pub(crate) async fn of_last(hub: Arc<Hub>, context: JobSet) -> Result<Self, JobError> {
        let alone = Self::new(hub, context.last()).await?;
        Ok(Self { context, ..alone })
    }

    pub(crate) fn jobs(&self) -> &JobSet {
        &self.set
    }

    /// Each job, and how it is doing.
    pub fn statuses(&self) -> impl Iterator<Item = (&Job, Status)> {
        self.set.jobs().iter().zip(&self.statuses).zip(&self.lookups).map(|((job, status), lookups)| {
            let lookups = lookups.get().map(|lookups| lookups.statuses()).unwrap_or_default();
            (job, Status { lookups, ..status.borrow().clone() })
        })
    }

    /// Runs every job until `stop`, and then commits what is in hand. When draining it also ends once each job has
    /// read all there is, what the others wrote for it included, or has given up.
    pub async fn run(&self, mode: Mode, stop: &CancellationToken) {
        let mut round: Vec<_> = (0..self.statuses.len()).collect();
        while !round.is_empty() && !stop.is_cancelled() {
            self.run_round(&round, mode, stop).await;
            // A rule may have routed logs to the source of a job that had ended.
            round.clear();
            for (index, (job, status)) in self.statuses().enumerate() {
                if mode == Mode::Drain && status.error.is_none() && self.lag(job).await.is_ok_and(|lag| lag.logs > 0) {
                    round.push(index);
                }
            }
        }
    }

    async fn run_round(&self, round: &[usize], mode: Mode, stop: &CancellationToken) {
        let ended: Vec<_> = self.statuses.iter().map(|_| CancellationToken::new()).collect();
        let runs = round.iter().map(async |&index| {
            let (job, no_more_comes) = (&self.set.jobs()[index], CancellationToken::new());
            let running = AbortOnDropHandle::new(tokio::spawn(persevere(Assignment {
                hub: self.hub.clone(),
                job: Arc::new(job.clone()),
                mode,
                upstream: self.context.upstream_of(job),
                no_more_comes: no_more_comes.clone(),
                stop: stop.clone(),
                status: self.statuses[index].clone(),
                lookups: self.lookups[index].clone(),
            })));
            if mode == Mode::Drain {
                let writers = job.reads().into_iter().flat_map(|logstore| self.set.writers_of(logstore));
                let awaited = writers.filter(|(writer, _)| round.contains(writer));
                join_all(awaited.map(|(writer, _)| ended[writer].cancelled())).await;
                no_more_comes.cancel();
            }
            let _ending =
                AbortOnDropHandle::new(tokio::spawn(cancel_at(job.arrivals.end, self.hub.clone(), no_more_comes)));
            if let Err(panic) = running.await {
                self.statuses[index]
                    .send_modify(|status| status.error = Some(JobError::Bug(panic.to_string()).to_string()));
            }
            ended[index].cancel();
        });
        join_all(runs).await;
    }

    /// Of a job that reads a logstore; none for any other.
    pub(crate) async fn lag(&self, job: &Job) -> Result<Lag, JobError> {
        let Some(name) = job.reads() else { return Ok(Lag::default()) };
        let position = Progress::of(&**self.hub.store(), job).await?.position;
        LogstoreReader::new(self.hub.clone(), job, name.clone(), position, false).lag().await
    }
}

/// A little after that time, when what arrived just before it is on disk.
async fn cancel_at(time: Timestamp, hub: Arc<Hub>, token: CancellationToken) {
    while hub.clock().now().duration_since(time) < SignedDuration::from_secs(2) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    token.cancel();
}

async fn persevere(assignment: Assignment) {
    let Assignment { job, mode, stop, status, .. } = &assignment;
    let (mut backoff, mut failures) = (Backoff::default(), 0);
    while let Err(error) = attempt(&assignment).await {
        let mut before = None;
        status.send_modify(|status| before = status.error.replace(error.to_string()));
        if before.is_none() {
            backoff.reset();
            failures = 0;
        }
        failures += 1;
        let is_fenced = matches!(error, JobError::Commit(CommitError::Fenced));
        if is_fenced || *mode == Mode::Drain && failures == DRAIN_ATTEMPTS {
            return tracing::debug!("job {} gives up: {error}", job.name);
        }
        if before != Some(error.to_string()) {
            tracing::warn!("job {} will try again: {error}", job.name);
        }
        if stop.run_until_cancelled(backoff.wait()).await.is_none() {
            return;
        }
    }
    status.send_modify(|status| status.error = None);
}
