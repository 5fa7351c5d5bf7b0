//! Labels on projects and logstores.

use std::collections::BTreeMap;
use std::fmt;

use crate::access::Resource;
use crate::documents::{Changes, within};
use crate::{Action, Hub, HubError, Kind, Principal, ProjectName, QualifiedName};

/// Under its owner's.
pub(crate) const KEY: &str = "tags";
const MAX_TAGS: usize = 20;
const MAX_TAG_CHARACTERS: usize = 128;

/// Values by key.
pub type Tags = BTreeMap<String, String>;

/// What can have tags. It displays as the protocol names it.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Tagged {
    Project(ProjectName),
    Logstore(QualifiedName),
}

impl fmt::Display for Tagged {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Project(name) => name.fmt(formatter),
            Self::Logstore(name) => write!(formatter, "{}#{}", name.project, name.logstore),
        }
    }
}

impl Hub {
    /// Where its tags are kept, if `who` may do that with them.
    fn tags_key(
        &self,
        who: &Principal,
        action: Action,
        tagged: &Tagged,
        changes: Option<&mut Changes>,
    ) -> Result<String, HubError> {
        let owner = match tagged {
            Tagged::Project(name) => {
                self.authorize(who, action, Resource::Project(name))?;
                let project = self.read_project(name)?;
                changes.map(|changes| changes.touch(&project)).transpose().map(|_| within(name))?
            }
            Tagged::Logstore(name) => {
                self.authorize(who, action, Resource::Logstore(name))?;
                let logstore = self.read_logstore(name)?;
                changes.map(|changes| changes.touch(&logstore)).transpose().map(|_| logstore.value.belongings())?
            }
        };
        Ok(owner + KEY)
    }

    /// The tags of one thing.
    pub fn tags(&self, who: &Principal, tagged: &Tagged) -> Result<Tags, HubError> {
        let key = self.tags_key(who, Action::ListTagResources, tagged, None)?;
        Ok(self.documents.get::<Tags>(&key)?.map(|tags| Tags::clone(&tags.value)).unwrap_or_default())
    }

    /// The projects, or the logstores, whose tags `who` may see.
    pub fn taggable(&self, who: &Principal, wants_logstores: bool) -> Result<Vec<Tagged>, HubError> {
        let all = match wants_logstores {
            true => {
                Vec::from_iter(self.all_logstores()?.iter().map(|logstore| Tagged::Logstore(logstore.name.clone())))
            }
            false => {
                self.projects(&Principal::Root)?.iter().map(|project| Tagged::Project(project.name.clone())).collect()
            }
        };
        Ok(all.into_iter().filter(|tagged| self.tags(who, tagged).is_ok()).collect())
    }

    /// Changes the tags of all these, or of none. `action` says whether that adds or removes.
    pub async fn change_tags(
        &self,
        who: &Principal,
        action: Action,
        all: &[Tagged],
        change: impl Fn(&mut Tags),
    ) -> Result<(), HubError> {
        let changed = self.documents.transact(|changes| {
            for tagged in all {
                let key = self.tags_key(who, action, tagged, Some(changes))?;
                let old = self.documents.get::<Tags>(&key)?;
                let mut tags = old.as_ref().map(|old| Tags::clone(&old.value)).unwrap_or_default();
                change(&mut tags);
                // A topic may have been made with longer ones.
                let fits = |(key, value): (&String, &String)| {
                    old.as_ref().is_some_and(|old| old.value.get(key) == Some(value))
                        || !key.is_empty() && [key, value].iter().all(|text| text.chars().count() <= MAX_TAG_CHARACTERS)
                };
                if tags.len() > MAX_TAGS || !tags.iter().all(fits) {
                    return Err(HubError::Invalid(
                        Kind::Tag,
                        format!("there may be {MAX_TAGS}, each with a key, of up to {MAX_TAG_CHARACTERS} characters"),
                    ));
                }
                changes.put(key, old.as_ref(), tags)?;
            }
            Ok(())
        });
        changed.await
    }
}
