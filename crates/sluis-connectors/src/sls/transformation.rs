//! SLS's transformation job, as a job of Sluis.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use sluis_hub::{Action, Hub, HubError, Kind, Principal, QualifiedName, SAVED_JOBS_LETTERS, SavedJob};
use sluis_jobs::{Destination, Handling, Input, Job, Target, Translator};
use sluis_protocol::job::{Definition, OnFailure, Rights, Sink, Transformation};
use sluis_rules::request::Login;
use sluis_rules::{Dialect, Limits};

use super::RemoteLogstore;
use crate::{LiveDirectory, Outside};

const UNNAMED: &str = "__UNNAMED__";
const USUAL_FAILURE_KEY: &str = "ETLParseFailure";

fn invalid(why: impl ToString) -> HubError {
    HubError::Invalid(Kind::Job, why.to_string())
}

/// Its jobs get none of the operator's secrets, and connect only where the directory allows.
pub fn translator(directory: LiveDirectory, limits: Limits) -> Translator {
    Arc::new(move |hub, saved| Translation { hub, saved, directory: &directory }.job(limits))
}

fn handling(given: OnFailure, parameters: &BTreeMap<String, String>) -> Result<Handling, HubError> {
    let keep_failed_as = match given.keep_failure_log {
        None | Some(1) => None,
        Some(2) => Some(given.failure_log_key.filter(|key| !key.is_empty()).unwrap_or(USUAL_FAILURE_KEY.into())),
        Some(other) => {
            return Err(invalid(format_args!("KeepFailureLog is {other}, and must be 1 for no or 2 for yes")));
        }
    };
    let (max_dead_letters, discards_over_cap) = (given.max_dead_letters, given.backup_give_up_data == Some(true));
    Ok(Handling {
        keep_failed_as,
        max_dead_letters,
        discards_over_cap,
        ..Handling::from_parameters(parameters).map_err(invalid)?
    })
}

struct Translation<'a> {
    hub: &'a Hub,
    saved: &'a SavedJob,
    directory: &'a LiveDirectory,
}

impl Translation<'_> {
    fn job(&self, limits: Limits) -> Result<Job, HubError> {
        let SavedJob { id, project, name, definition, .. } = self.saved;
        let Transformation {
            logstore, script, lang, from_time, to_time, parameters, sinks, rights, on_failure, ..
        } = Definition::deserialize(definition).map_err(invalid)?.configuration;
        let (source, principal) = (self.logstore("", &logstore)?, self.principal(&rights)?);
        self.hub.logstore_for(&principal, Action::GetCursorOrData, &source)?;
        let dialect = if lang.is_empty() { Dialect::Sls } else { lang.to_lowercase().parse().map_err(invalid)? };
        let rule =
            (!script.trim().is_empty()).then(|| dialect.compile(&script)).transpose().map_err(invalid)?.map(Arc::new);
        let time =
            |seconds, absent| if seconds > 0 { Timestamp::from_second(seconds).map_err(invalid) } else { Ok(absent) };
        let arrivals = time(from_time, Timestamp::MIN)?..time(to_time, Timestamp::MAX)?;
        if arrivals.is_empty() {
            return Err(invalid("toTime must be after fromTime"));
        }

        let (mut targets, mut writers) = (BTreeMap::new(), BTreeMap::new());
        for sink in &sinks {
            let (destination, writer) = self.destination(sink)?;
            let datasets =
                sink.datasets.iter().map(|dataset| Some(dataset.as_str()).filter(|&dataset| dataset != UNNAMED));
            let is_default =
                targets.is_empty() && sinks.iter().flat_map(|sink| &sink.datasets).all(|dataset| dataset != UNNAMED);
            let own_name = Some(Some(sink.name.as_str())).filter(|_| !sink.name.is_empty() && sink.datasets.is_empty());
            for target in datasets.chain(own_name).chain(is_default.then_some(None)).map(Target::new) {
                writers.insert(target.clone(), writer.clone());
                if targets.insert(target.clone(), destination.clone()).is_some() {
                    return Err(invalid(format_args!("two sinks stand for its {target}")));
                }
            }
        }
        let given =
            parameters.into_iter().map(|(key, value)| (key, value.as_str().map_or(value.to_string(), Into::into)));
        let own = [("job.name", name.clone()), ("job.id", id.to_string()), ("job.project", project.to_string())]
            .map(|(key, value)| (key.into(), value));
        let outside = Outside {
            directory: self.directory.clone(),
            parameters: own.into_iter().chain(given).collect(),
            stand_in: None,
            is_restricted: true,
        };
        rule.iter().try_for_each(|rule| outside.check(rule)).map_err(invalid)?;
        let handling = handling(on_failure, &outside.parameters)?;
        // In the job's own project, so that no other's people see them.
        let (name, input, dead_letters) =
            (format!("{project}/{name}"), Input::Logstore(source), self.logstore("", SAVED_JOBS_LETTERS)?);
        Ok(Job {
            name,
            id: Some(*id),
            principal,
            input,
            arrivals,
            rule,
            provider: Arc::new(outside),
            limits,
            targets,
            writers,
            dead_letters,
            handling,
        })
    }

    fn logstore(&self, project: &str, name: &str) -> Result<QualifiedName, HubError> {
        let project = if project.is_empty() { self.saved.project.clone() } else { project.parse().map_err(invalid)? };
        Ok(QualifiedName { project, logstore: name.parse().map_err(invalid)? })
    }

    fn key_holder(&self, rights: &Rights) -> Option<Principal> {
        self.hub.sign_in(&rights.access_key_id, &rights.access_key_secret.as_str().into())
    }

    /// Never more than whoever saved the job.
    fn principal(&self, rights: &Rights) -> Result<Principal, HubError> {
        let given = match (rights.role_arn.as_str(), rights.access_key_id.as_str()) {
            ("", "") => return Ok(self.saved.saved_by.clone()),
            ("", id) => self.key_holder(rights).ok_or_else(|| {
                invalid(format_args!("the key {id} is unknown or disabled, or that is not its secret"))
            })?,
            (arn, _) => self.hub.role_named(arn).map_err(invalid)?,
        };
        Ok(Principal::Both([self.saved.saved_by.clone(), given].into()))
    }

    /// A role, or a key of this hub, means this hub whatever the endpoint.
    fn destination(
        &self,
        Sink { endpoint, project, logstore, rights, .. }: &Sink,
    ) -> Result<(Destination, Principal), HubError> {
        let (name, directory) = (self.logstore(project, logstore)?, self.directory.get());
        let is_named = directory.connections.contains_key(endpoint);
        if endpoint.is_empty() || !is_named && (!rights.role_arn.is_empty() || self.key_holder(rights).is_some()) {
            let writer = self.principal(rights)?;
            return self
                .hub
                .logstore_for(&writer, Action::PostLogStoreLogs, &name)
                .map(|_| (Destination::Logstore(name), writer));
        }
        directory.allows(endpoint).map_err(invalid)?;
        let login = Login {
            endpoint: endpoint.clone(),
            key_id: rights.access_key_id.clone(),
            key_secret: rights.access_key_secret.clone(),
        };
        Ok((
            Destination::Outside(Arc::new(RemoteLogstore { login, name, directory: self.directory.clone() })),
            self.saved.saved_by.clone(),
        ))
    }
}
