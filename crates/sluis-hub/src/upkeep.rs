//! Frees the disk of logs that are past their time, or whose logstore is gone.

use std::collections::HashSet;
use std::sync::Arc;

use crate::{Hub, HubError, Logstore, Principal};

impl Hub {
    /// Frees all that can be freed now.
    pub async fn tidy(&self) -> Result<(), HubError> {
        for logstore in self.all_logstores()? {
            if let Some(oldest) = logstore.settings.retention().and_then(|kept| self.clock.now().checked_sub(kept).ok())
            {
                self.store.trim(logstore.id, oldest).await?;
            }
        }
        self.sweep().await
    }

    /// The store's list is taken first: a logstore is in the catalog before anything is appended to it.
    pub(crate) async fn sweep(&self) -> Result<(), HubError> {
        let stored = self.store.logstores().await?;
        let known: HashSet<_> = self.all_logstores()?.iter().map(|logstore| logstore.id).collect();
        for id in stored.into_iter().filter(|id| !known.contains(id)) {
            self.store.delete_logstore(id).await?;
        }
        Ok(())
    }

    /// Those of every project. It checks no rights.
    pub fn all_logstores(&self) -> Result<Vec<Arc<Logstore>>, HubError> {
        let mut all = Vec::new();
        for project in self.projects(&Principal::Root)? {
            match self.logstores(&Principal::Root, &project.name) {
                Err(HubError::NoProject(_)) => {}
                listed => all.extend(listed?),
            }
        }
        Ok(all)
    }
}
