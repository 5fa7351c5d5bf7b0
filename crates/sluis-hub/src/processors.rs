//! Stored SPL that runs on what is written or pulled.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sluis_log::group::{self, GroupError, GroupLimits, PackedGroup};
use sluis_log::{Arena, Batch, Needs};
use sluis_rules::{Dialect, Environment, Program};

use crate::access::Resource;
use crate::documents::within;
use crate::name::check_label;
use crate::{Action, Hub, HubError, Kind, Principal, ProjectName};

/// Compiled programs are all forgotten when there are this many.
const MAX_PROGRAMS: usize = 256;

/// When a processor runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessorKind {
    /// On pulls that name it.
    Consume,
    /// On writes.
    Ingest,
}

impl ProcessorKind {
    pub(crate) fn word(self) -> &'static str {
        if self == Self::Consume { "consumeprocessor" } else { "ingestprocessor" }
    }

    /// To put, get, delete and list.
    fn actions(self) -> [Action; 4] {
        match self {
            Self::Consume => [
                Action::PutConsumeProcessor,
                Action::GetConsumeProcessor,
                Action::DeleteConsumeProcessor,
                Action::ListConsumeProcessors,
            ],
            Self::Ingest => [
                Action::PutIngestProcessor,
                Action::GetIngestProcessor,
                Action::DeleteIngestProcessor,
                Action::ListIngestProcessors,
            ],
        }
    }
}

/// A named rule.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Processor {
    pub name: String,
    pub display_name: String,
    pub description: String,
    pub spl: String,
    /// A log on which it fails is dropped. Otherwise that goes on as it came.
    pub drops_failed: bool,
    pub created: Timestamp,
    pub modified: Timestamp,
}

/// SPL that is ready to run on groups.
#[derive(Clone)]
pub struct Processing {
    program: Arc<Program>,
    drops_failed: bool,
    now: Timestamp,
    limits: (GroupLimits, sluis_rules::Limits),
}

/// What became of a group.
#[derive(Default)]
pub struct Processed {
    /// None, if no log is left.
    pub groups: Vec<PackedGroup>,
    /// On how many logs the rule failed.
    pub failed: usize,
}

impl Processing {
    /// Of an uncompressed group. The logs keep its topic, source and tags.
    pub fn run(&self, raw: &[u8]) -> Result<Processed, GroupError> {
        let (arena, environment, mut logs) = (Arena::new(), Environment::new(self.now, self.limits.1), Batch::new());
        group::decode(raw, &[], &arena, &Needs::All, &mut logs)?;
        let (shared, outcome) = (group::metadata(raw, &arena)?, self.program.run(&logs, &arena, &environment));
        let failed = outcome
            .failures
            .iter()
            .filter(|_| !self.drops_failed)
            .filter_map(|failure| Some((failure.index, logs.get(failure.index)?)));
        let mut kept = Vec::from_iter(outcome.emissions().map(|made| (made.source, made.log)).chain(failed));
        kept.sort_by_key(|(source, _)| *source);
        let encode = |kept: &[(usize, sluis_log::Log<'_, '_>)]| {
            let mut made = Batch::new();
            kept.iter().for_each(|(_, log)| {
                made.push(shared.iter().filter(|field| log.get(field.name).is_none()).chain(log.fields()).copied())
            });
            group::encode(&made, self.now.as_second() as u32, &self.limits.0)
        };
        let first = encode(&kept);
        let failed = outcome.failures.len() + first.rejected.len();
        if self.drops_failed || first.rejected.is_empty() {
            return Ok(Processed { groups: first.groups, failed });
        }
        // What no group can hold has failed too.
        for (place, _) in first.rejected {
            kept[place].1 = logs.get(kept[place].0).unwrap_or(kept[place].1);
        }
        Ok(Processed { groups: encode(&kept).groups, failed })
    }
}

fn key(project: &ProjectName, kind: ProcessorKind, name: &str) -> String {
    format!("{}{}/{name}", within(project), kind.word())
}

impl Hub {
    /// SPL that a pull brings with it. A log on which it fails is left out, and counted.
    pub fn processing(&self, spl: &str) -> Result<Processing, HubError> {
        let known = self.programs.lock().get(spl).cloned();
        let compile = || match Dialect::Spl.compile(spl) {
            Ok(program) if program.is_scan() => Err("`stats`, `sort` and `limit` need an end to their input".into()),
            compiled => compiled.map(Arc::new).map_err(|error| error.to_string()),
        };
        let program = known.map_or_else(compile, Ok).map_err(|why| HubError::Invalid(Kind::Processor, why))?;
        let mut programs = self.programs.lock();
        if programs.len() >= MAX_PROGRAMS {
            programs.clear();
        }
        programs.insert(spl.into(), program.clone());
        Ok(Processing {
            program,
            drops_failed: true,
            now: self.clock.now(),
            limits: (self.limits.write, self.limits.rule),
        })
    }

    /// A stored processor, for a caller that has been found to have the right to the logs.
    pub fn stored_processing(
        &self,
        project: &ProjectName,
        kind: ProcessorKind,
        name: &str,
    ) -> Result<Processing, HubError> {
        let processor = self.processor(&Principal::Root, project, kind, name)?;
        Ok(Processing {
            drops_failed: processor.drops_failed || kind == ProcessorKind::Consume,
            ..self.processing(&processor.spl)?
        })
    }

    /// Makes or replaces a processor. The hub sets its times.
    pub async fn put_processor(
        &self,
        who: &Principal,
        project: &ProjectName,
        kind: ProcessorKind,
        new: Processor,
    ) -> Result<(), HubError> {
        self.authorize(who, kind.actions()[0], Resource::Processor(project, kind, &new.name))?;
        check_label(&new.name).map_err(|why| HubError::Invalid(Kind::Processor, why))?;
        self.processing(&new.spl)?;
        let put = self.documents.transact(|changes| {
            changes.touch(&self.read_project(project)?)?;
            let (key, modified) = (key(project, kind, &new.name), self.clock.now());
            let old = self.documents.get::<Processor>(&key)?;
            changes.put(
                key,
                old.as_ref(),
                Processor { created: old.as_ref().map_or(modified, |old| old.value.created), modified, ..new.clone() },
            )
        });
        put.await
    }

    /// The processor of this name.
    pub fn processor(
        &self,
        who: &Principal,
        project: &ProjectName,
        kind: ProcessorKind,
        name: &str,
    ) -> Result<Arc<Processor>, HubError> {
        self.authorize(who, kind.actions()[1], Resource::Processor(project, kind, name))?;
        self.read_project(project)?;
        Ok(self
            .documents
            .get(&key(project, kind, name))?
            .ok_or_else(|| HubError::Missing(Kind::Processor, name.into()))?
            .value)
    }

    /// Deletes a processor, unless a logstore's writes go through it.
    pub async fn delete_processor(
        &self,
        who: &Principal,
        project: &ProjectName,
        kind: ProcessorKind,
        name: &str,
    ) -> Result<(), HubError> {
        self.authorize(who, kind.actions()[2], Resource::Processor(project, kind, name))?;
        let logstores = self.logstores(&Principal::Root, project)?;
        if let Some(user) = logstores.iter().find(|logstore| {
            kind == ProcessorKind::Ingest && logstore.settings.ingest_processor.as_deref() == Some(name)
        }) {
            return Err(HubError::Invalid(Kind::Processor, format!("the logstore {} uses it", user.name)));
        }
        self.documents
            .set(key(project, kind, name), None::<Processor>, || HubError::Missing(Kind::Processor, name.into()))
            .await
    }

    /// A project's processors of one kind, by name.
    pub fn processors(
        &self,
        who: &Principal,
        project: &ProjectName,
        kind: ProcessorKind,
    ) -> Result<Vec<Arc<Processor>>, HubError> {
        self.authorize(who, kind.actions()[3], Resource::Processor(project, kind, "*"))?;
        self.read_project(project).and_then(|_| self.documents.list(&key(project, kind, "")))
    }
}
