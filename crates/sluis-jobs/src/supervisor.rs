//! All the jobs of a hub: those that its config declares, and those saved over the API, which come and go.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use sluis_hub::{Hub, HubError, Kind, Lag, SavedJob};
use tokio_util::sync::CancellationToken;

use crate::ledger::Ledger;
use crate::{Job, JobError, JobSet, Mode, Runner, Status};

/// The catalog changes with every consumer's checkpoint, so it is not looked at more often than this.
const PAUSE: Duration = Duration::from_millis(50);
/// How soon a job that could not start is tried again, if nothing changes.
const RETRY: Duration = Duration::from_secs(5);

/// Makes a job of what was saved. It is asked at each start, so keys and roles count as they are then.
pub type Translator = Arc<dyn Fn(&Hub, &SavedJob) -> Result<Job, HubError> + Send + Sync>;

/// Where a job is in its life, as SLS spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[expect(missing_docs, reason = "the names say it")]
pub enum State {
    Starting,
    Running,
    Stopping,
    Stopped,
    Succeeded,
    Failed,
}

/// How one job is doing.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// For a saved job, `project/name`.
    pub name: String,
    /// A running job may still have an error, which it waits out.
    pub state: State,
    /// Behind its logstore, if it reads one.
    pub lag: Lag,
    /// Its counts, error and lookups.
    #[serde(flatten)]
    pub status: Status,
}

/// Runs the jobs.
pub struct Supervisor {
    hub: Arc<Hub>,
    /// The jobs of the config.
    pub declared: Runner,
    translator: Translator,
    saved: Mutex<BTreeMap<u64, Entry>>,
}

/// A saved job, as it was when it was last acted on.
#[derive(Clone)]
struct Entry {
    saved: Arc<SavedJob>,
    runner: Result<Arc<Runner>, String>,
    stop: CancellationToken,
    ended: CancellationToken,
}

impl Entry {
    fn state(&self) -> State {
        match &self.runner {
            _ if self.saved.is_stopped => State::Stopped,
            Ok(_) if !self.ended.is_cancelled() => State::Running,
            Ok(runner) if runner.statuses().all(|(_, status)| status.error.is_none()) => State::Succeeded,
            _ => State::Failed,
        }
    }

    async fn halt(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }
}

impl Supervisor {
    /// None runs yet.
    pub async fn new(hub: Arc<Hub>, declared: JobSet, translator: Translator) -> Result<Self, JobError> {
        Ok(Self { declared: Runner::new(hub.clone(), declared).await?, hub, translator, saved: Mutex::default() })
    }

    /// The job, and all others with it, unless it could not run among them.
    pub fn translate(&self, saved: &SavedJob) -> Result<JobSet, HubError> {
        let (job, mut all) = ((self.translator)(&self.hub, saved)?, self.declared.jobs().clone());
        for other in
            self.saved.lock().values().filter(|other| other.saved.id != saved.id).flat_map(|other| &other.runner)
        {
            // One that no longer fits is on its way out.
            other.jobs().jobs().iter().for_each(|other| drop(all.add(other.clone())));
        }
        all.add(job).map(|()| all).map_err(|cause| HubError::Invalid(Kind::Job, cause.to_string()))
    }

    /// Runs the declared jobs, and unless it drains the saved ones too, until `stop`.
    pub async fn run(&self, mode: Mode, stop: &CancellationToken) {
        let follow = async {
            let (mut changes, mut is_tidy) = (self.hub.changes(), false);
            while mode == Mode::Follow && !stop.is_cancelled() {
                if let Err(error) = self.reconcile(&mut is_tidy, stop).await {
                    tracing::warn!("the saved jobs could not be brought up to date: {error}");
                }
                tokio::time::sleep(PAUSE).await;
                stop.run_until_cancelled(tokio::time::timeout(RETRY, changes.changed())).await;
            }
            let entries = self.saved.lock().clone();
            futures::future::join_all(entries.values().map(Entry::halt)).await;
        };
        tokio::join!(self.declared.run(mode, stop), follow);
    }

    async fn reconcile(&self, is_tidy: &mut bool, stop: &CancellationToken) -> Result<(), JobError> {
        let (wanted, entries) = (self.hub.all_jobs()?, self.saved.lock().clone());
        for (id, entry) in entries.iter().filter(|(_, entry)| !wanted.contains(&entry.saved)) {
            entry.halt().await;
            self.saved.lock().remove(id);
            *is_tidy = false;
        }
        for saved in wanted
            .iter()
            .filter(|&saved| entries.get(&saved.id).is_none_or(|entry| entry.saved != *saved || entry.runner.is_err()))
        {
            let entry = self.start(saved.clone(), stop.child_token()).await;
            self.saved.lock().insert(saved.id, entry);
        }
        if !*is_tidy {
            Ledger::forget_saved(&**self.hub.store(), |id| wanted.iter().all(|saved| saved.id != id)).await?;
            *is_tidy = true;
        }
        Ok(())
    }

    async fn start(&self, saved: Arc<SavedJob>, stop: CancellationToken) -> Entry {
        let opening = async { Runner::of_last(self.hub.clone(), self.translate(&saved)?).await.map(Arc::new) };
        let entry = Entry {
            runner: opening.await.map_err(|error| error.to_string()),
            saved,
            stop,
            ended: CancellationToken::new(),
        };
        let (Entry { runner, stop, saved, .. }, ending) = (entry.clone(), entry.ended.clone().drop_guard());
        if let Some(runner) = runner.ok().filter(|_| !saved.is_stopped) {
            tokio::spawn(async move {
                runner.run(Mode::Follow, &stop).await;
                drop(ending);
            });
        }
        entry
    }

    /// Of a saved job.
    pub fn state(&self, saved: &SavedJob) -> State {
        let changing = if saved.is_stopped { State::Stopping } else { State::Starting };
        self.saved.lock().get(&saved.id).filter(|entry| *entry.saved == *saved).map_or(changing, Entry::state)
    }

    /// Of every job. It checks no rights.
    pub async fn reports(&self) -> Vec<Report> {
        let (mut reports, entries) = (Vec::new(), self.saved.lock().clone());
        let saved = entries.values().filter_map(|entry| Some((&**entry.runner.as_ref().ok()?, entry.state())));
        for (runner, state) in Vec::from_iter([(&self.declared, State::Running)].into_iter().chain(saved)) {
            for (job, status) in Vec::from_iter(runner.statuses()) {
                let lag =
                    if state == State::Succeeded { Lag::default() } else { runner.lag(job).await.unwrap_or_default() };
                reports.push(Report { name: job.name.clone(), state, lag, status });
            }
        }
        reports.extend(entries.values().filter_map(|entry| {
            let status = Status { error: Some(entry.runner.as_ref().err()?.clone()), ..Status::default() };
            Some(Report {
                name: format!("{}/{}", entry.saved.project, entry.saved.name),
                state: entry.state(),
                lag: Lag::default(),
                status,
            })
        }));
        reports
    }
}
