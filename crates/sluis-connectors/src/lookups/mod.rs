//! Where a rule's tables, files and parameters come from.

mod database;
mod directory;
mod file;
mod object;
mod parameter;
mod redis;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use sluis_jobs::{ConnectorError, Loader, Opened, Provider};
use sluis_rules::request::Server;
use sluis_rules::{Request, Supply};

pub use self::directory::{Connection, Directory, LiveDirectory, SecretSource};

/// What one job may read.
#[derive(Clone, Default)]
pub struct Outside {
    /// The operator's connections and secrets.
    pub directory: LiveDirectory,
    /// The job's own, which come before those.
    pub parameters: BTreeMap<String, String>,
    /// A file that stands in for every table and object.
    pub stand_in: Option<PathBuf>,
}

impl Outside {
    /// The file that serves a request, if one does.
    fn file_for(&self, request: &Request) -> Result<Option<PathBuf>, ConnectorError> {
        let directory = self.directory.get();
        let name = match request {
            Request::Places => {
                return Ok(Some(
                    directory.places.clone().ok_or("set `places`, under [lookups], to a file in MaxMind's format")?,
                ));
            }
            Request::Redis(_) if self.stand_in.is_some() => return Err("a table cannot stand in for it".into()),
            Request::Parameter(_) | Request::Redis(_) => return Ok(None),
            Request::Database(database) => match &database.server {
                Server::Named(name) | Server::Given { address: name, .. } => name,
            },
            Request::Object(object) => &object.login.endpoint,
            Request::Logstore(logstore) => &logstore.login.endpoint,
        };
        let named =
            if let Some(Connection::File { path }) = directory.connections.get(name) { Some(path) } else { None };
        Ok(self.stand_in.as_ref().or(named).cloned())
    }
}

impl Provider for Outside {
    fn open(&self, request: &Request) -> Result<Opened, ConnectorError> {
        let directory = self.directory.clone();
        let loader: Box<dyn Loader> = match (self.file_for(request)?, request.clone()) {
            (Some(path), request) => Box::new(file::WatchedFile::new(path, request)),
            (_, Request::Parameter(name)) => match self.parameters.get(&name) {
                Some(own) => return Ok(Opened::Fixed(Supply::Text(own.as_str().into()))),
                None => Box::new(parameter::Parameter::new(name, directory)),
            },
            (_, Request::Database(request)) => Box::new(database::DatabaseTable::new(request, directory)),
            (_, Request::Object(request)) => Box::new(object::StoredObject::new(request, directory)),
            (_, Request::Redis(request)) => return Ok(Opened::ByKey(Arc::new(redis::RedisKeys::new(request)))),
            (_, Request::Logstore(_) | Request::Places) => {
                return Err("only a hub's jobs can read it; give --table to stand in for it".into());
            }
        };
        Ok(Opened::Whole(loader))
    }
}
