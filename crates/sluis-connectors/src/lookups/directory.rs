//! The operator's connections and secrets, by name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use sluis_io::Secret;
use sluis_jobs::ConnectorError;
use wildmatch::WildMatch;

/// Where a secret is kept. It is fetched each time that it is needed, so it can be changed at any time.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a secret is text, { file = \"...\" } or { env = \"...\" }")]
pub enum SecretSource {
    /// In the config.
    Text(Secret),
    /// In a file, less the line end after it.
    #[expect(missing_docs, reason = "the name says it")]
    File { file: PathBuf },
    /// In the environment.
    #[expect(missing_docs, reason = "the name says it")]
    Variable { env: String },
}

impl SecretSource {
    /// The secret, as it is now.
    pub fn fetch(&self) -> Result<Secret, ConnectorError> {
        Ok(match self {
            Self::Text(secret) => secret.clone(),
            Self::File { file } => sluis_log::text::read_whole(file)?.trim_end_matches('\n').into(),
            Self::Variable { env } => std::env::var(env).map_err(|_| format!("the environment has no {env}"))?.into(),
        })
    }

    fn anchor(&mut self, folder: &Path) {
        if let Self::File { file } = self {
            *file = folder.join(&file);
        }
    }
}

/// A place that rules can name.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
#[expect(missing_docs, reason = "docs/lookups.md has them")]
pub enum Connection {
    Mysql(DatabaseServer),
    Postgres(DatabaseServer),
    S3 {
        endpoint: String,
        region: Option<String>,
        key_id: Option<String>,
        key_secret: Option<SecretSource>,
    },
    Sls {
        endpoint: String,
        region: Option<String>,
        key_id: SecretSource,
        key_secret: SecretSource,
        token: Option<SecretSource>,
    },
    File {
        path: PathBuf,
    },
}

/// What is left out is as the rule says.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DatabaseServer {
    pub(super) address: String,
    pub(super) username: Option<String>,
    pub(super) password: Option<SecretSource>,
    pub(super) tls: Option<Tls>,
    /// Vouches for the server, besides the system's authorities.
    pub(super) ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Tls {
    Off,
    Prefer,
    Require,
    Verify,
}

/// What the operator has given rules to use.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    /// By name.
    pub secrets: BTreeMap<String, SecretSource>,
    /// By name, which may be an address that rules have written in them.
    pub connections: BTreeMap<String, Connection>,
    /// A database of places.
    pub places: Option<PathBuf>,
    /// How far back an incremental pull reads again, unless that is the usual.
    pub overlap: Option<Duration>,
    /// Where jobs from the API may connect: names of connections, and addresses in which `*` is a wildcard.
    pub allowed: Vec<String>,
}

impl Directory {
    /// Makes its paths relative to `folder`.
    pub fn anchored(mut self, folder: &Path) -> Self {
        self.secrets.values_mut().for_each(|secret| secret.anchor(folder));
        for connection in self.connections.values_mut() {
            let (secret, path) = match connection {
                Connection::Mysql(server) | Connection::Postgres(server) => {
                    (server.password.as_mut(), server.ca_file.as_mut())
                }
                Connection::S3 { key_secret, .. } => (key_secret.as_mut(), None),
                Connection::Sls { key_id, key_secret, token, .. } => {
                    [key_id, key_secret].into_iter().for_each(|secret| secret.anchor(folder));
                    (token.as_mut(), None)
                }
                Connection::File { path } => (None, Some(path)),
            };
            secret.into_iter().for_each(|secret| secret.anchor(folder));
            path.into_iter().for_each(|path| *path = folder.join(&path));
        }
        Self { places: self.places.map(|path| folder.join(path)), ..self }
    }

    /// Succeeds if there is a connection of that name.
    pub(crate) fn declared(&self, name: &str) -> Result<(), String> {
        let missing = || format!("there is no connection `{name}`; declare it under [connections]");
        self.connections.get(name).map(drop).ok_or_else(missing)
    }

    /// Whether a job from the API may connect there. A connection lends it the operator's keys, so no wildcard stands
    /// for one; nor for what would make a URL lead to another host than it seems to.
    pub(crate) fn allows(&self, place: &str) -> Result<(), String> {
        let address = ["http://", "https://"]
            .iter()
            .find_map(|scheme| place.strip_prefix(scheme))
            .unwrap_or(place)
            .trim_end_matches('/');
        let is_plain = !self.connections.contains_key(place)
            && address.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:[]".contains(&byte));
        let is_allowed = self
            .allowed
            .iter()
            .any(|allowed| allowed == place || is_plain && WildMatch::new_case_insensitive(allowed).matches(address));
        is_allowed.then_some(()).ok_or_else(|| {
            format!("a job from the API may not connect to {place:?}; the operator can add it to `allow`, under [api]")
        })
    }

    /// A secret, or a part of a connection, such as `crm.password`.
    pub(super) fn parameter(&self, name: &str) -> Option<SecretSource> {
        let text = |text: Option<&String>| text.map(|text| SecretSource::Text(text.as_str().into()));
        self.secrets.get(name).cloned().or_else(|| {
            let (connection, part) = name.rsplit_once('.')?;
            match (self.connections.get(connection)?, part) {
                (Connection::Mysql(server) | Connection::Postgres(server), "address") => text(Some(&server.address)),
                (Connection::Mysql(server) | Connection::Postgres(server), "username") => {
                    text(server.username.as_ref())
                }
                (Connection::Mysql(server) | Connection::Postgres(server), "password") => server.password.clone(),
                (Connection::S3 { endpoint, .. }, "endpoint") => text(Some(endpoint)),
                (Connection::S3 { key_id, .. }, "key_id") => text(key_id.as_ref()),
                (Connection::S3 { key_secret, .. }, "key_secret") => key_secret.clone(),
                _ => None,
            }
        })
    }
}

/// A directory that can be replaced while jobs use it. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct LiveDirectory(Arc<Mutex<Arc<Directory>>>);

impl LiveDirectory {
    /// Counts from the next time that anything connects, or a parameter is read.
    pub fn set(&self, directory: Directory) {
        *self.0.lock() = Arc::new(directory);
    }

    pub(crate) fn get(&self) -> Arc<Directory> {
        self.0.lock().clone()
    }
}
