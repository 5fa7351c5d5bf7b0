//! Who asks, and whether they may.

use std::fmt;

use sluis_io::Secret;

use crate::{Hub, HubError, ProjectName, QualifiedName};

/// On whose behalf something is done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Principal {
    /// The operator: the root key, and what the config declares.
    Root,
    /// Someone who has shown no key.
    Anonymous,
}

/// What is asked for, by its name in a RAM policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are SLS's")]
pub enum Action {
    CreateProject,
    GetProject,
    UpdateProject,
    DeleteProject,
    ListProject,
    CreateLogStore,
    GetLogStore,
    UpdateLogStore,
    DeleteLogStore,
    ListLogStores,
    ListShards,
    PostLogStoreLogs,
    GetCursorOrData,
}

/// What it is asked of. It displays as a RAM policy names it.
#[derive(Clone, Copy)]
pub(crate) enum Resource<'a> {
    Projects,
    Project(&'a ProjectName),
    Logstores(&'a ProjectName),
    Logstore(&'a QualifiedName),
}

impl fmt::Display for Resource<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Projects => write!(formatter, "project/*"),
            Self::Project(project) => write!(formatter, "project/{project}"),
            Self::Logstores(project) => write!(formatter, "project/{project}/logstore/*"),
            Self::Logstore(name) => write!(formatter, "project/{}/logstore/{}", name.project, name.logstore),
        }
    }
}

impl Hub {
    /// Whose key this is, and the secret that proves it.
    pub fn key_holder(&self, key_id: &str) -> Option<(Principal, Secret)> {
        self.root_key.as_ref().filter(|key| key.id == key_id).map(|key| (Principal::Root, key.secret.clone()))
    }

    pub(crate) fn authorize(&self, who: &Principal, action: Action, resource: Resource<'_>) -> Result<(), HubError> {
        match who {
            Principal::Root => Ok(()),
            Principal::Anonymous => {
                Err(HubError::Denied { who: "a request without a key".into(), action, resource: resource.to_string() })
            }
        }
    }
}
