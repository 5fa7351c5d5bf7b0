//! Runs a set of jobs, each at its own pace, and tries again whatever fails.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use sluis_hub::{Hub, Lag};
use sluis_io::Backoff;
use sluis_store::CommitError;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::flows::Flows;
use crate::ledger::Progress;
use crate::logstore_source::LogstoreReader;
use crate::session::{Assignment, Ending, attempt};
use crate::{Counts, Job, JobError, JobSet, LookupStatus, Mode};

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
    /// In the same order.
    pub(crate) assignments: Vec<Arc<Assignment>>,
}

impl Runner {
    /// Reads how far each job has come. None runs yet.
    pub async fn new(hub: Arc<Hub>, set: JobSet) -> Result<Self, JobError> {
        Self::among(hub, set, &Arc::default()).await
    }

    /// For jobs beside which others run.
    pub(crate) async fn among(hub: Arc<Hub>, set: JobSet, flows: &Arc<Flows>) -> Result<Self, JobError> {
        let mut assignments = Vec::new();
        for job in set.jobs() {
            let counts = Progress::of(&**hub.store(), job).await?.counts;
            let (status, (turn, lookups)) =
                (watch::Sender::new(Status { counts, ..Status::default() }), Default::default());
            flows.add(job);
            let (hub, job, flows) = (hub.clone(), Arc::new(job.clone()), flows.clone());
            assignments.push(Arc::new(Assignment { hub, job, flows, turn, status, lookups }));
        }
        Ok(Self { hub, set, assignments })
    }

    pub(crate) fn jobs(&self) -> &JobSet {
        &self.set
    }

    /// Each job, and how it is doing.
    pub fn statuses(&self) -> impl Iterator<Item = (&Job, Status)> {
        self.assignments.iter().map(|assignment| {
            let lookups = assignment.lookups.get().map(|lookups| lookups.statuses()).unwrap_or_default();
            (&*assignment.job, Status { lookups, ..assignment.status.borrow().clone() })
        })
    }

    /// Runs every job until `stop`, and then commits what is in hand. When draining it also ends once each job has
    /// read all there is, what the others wrote for it included, or has given up.
    pub async fn run(&self, mode: Mode, stop: &CancellationToken) {
        let mut round: Vec<_> = (0..self.assignments.len()).collect();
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
        let ended: Vec<_> = self.assignments.iter().map(|_| CancellationToken::new()).collect();
        let runs = round.iter().map(async |&index| {
            let (assignment, no_more_comes) = (&self.assignments[index], CancellationToken::new());
            let (job, ending) =
                (&assignment.job, Ending { mode, no_more_comes: no_more_comes.clone(), stop: stop.clone() });
            let running = AbortOnDropHandle::new(tokio::spawn(persevere(assignment.clone(), ending)));
            if mode == Mode::Drain {
                let writers = job.reads().into_iter().flat_map(|logstore| self.set.writers_of(logstore));
                let awaited = writers.filter(|(writer, _)| round.contains(writer));
                join_all(awaited.map(|(writer, _)| ended[writer].cancelled())).await;
                no_more_comes.cancel();
            }
            let _ending =
                AbortOnDropHandle::new(tokio::spawn(cancel_at(job.arrivals.end, self.hub.clone(), no_more_comes)));
            if let Err(panic) = running.await {
                assignment
                    .status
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

/// Makes attempts for as long as they end only to let another have the turn.
async fn attempt_in_turn(assignment: &Assignment, ending: &Ending) -> Result<(), JobError> {
    loop {
        let own = Ending { stop: ending.stop.child_token(), ..ending.clone() };
        assignment.turn.hold(&own.stop, attempt(assignment, &own)).await?;
        if ending.stop.is_cancelled() || !own.stop.is_cancelled() {
            return Ok(());
        }
    }
}

async fn persevere(assignment: Arc<Assignment>, ending: Ending) {
    let (Assignment { job, status, .. }, Ending { mode, stop, .. }) = (&*assignment, &ending);
    let (mut backoff, mut failures) = (Backoff::default(), 0);
    while let Err(error) = attempt_in_turn(&assignment, &ending).await {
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
