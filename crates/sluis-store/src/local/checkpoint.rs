//! The checkpoint file: the ledger as it was when a journal file was begun, followed by its checksum.

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::frame::Salt;
use super::journal::Journal;
use super::ledger::Ledger;
use crate::StoreError;

#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub(super) salt: u64,
    /// The first file to replay.
    pub(super) journal: u64,
    pub(super) ledger: Ledger,
}

impl Checkpoint {
    /// Reads the checkpoint. A new folder is given its first, and its first journal file.
    pub(super) fn load(folder: &Folder) -> Result<Self, StoreError> {
        let path = folder.checkpoint();
        let Some(bytes) = folder.read_if_there(&path)? else { return Self::first(folder) };
        match bytes.split_last_chunk() {
            Some((encoded, checksum)) if crc32fast::hash(encoded).to_le_bytes() == *checksum => {
                postcard::from_bytes(encoded).map_err(|cause| StoreError::damaged(&path, 0, cause))
            }
            _ => Err(StoreError::damaged(&path, 0, "it fails its checksum")),
        }
    }

    fn first(folder: &Folder) -> Result<Self, StoreError> {
        for (number, path) in folder.numbered(&folder.journals())? {
            if number > 0 || folder.read_if_there(&path)?.is_some_and(|frames| !frames.is_empty()) {
                return Err(StoreError::damaged(&folder.checkpoint(), 0, "the file is missing"));
            }
        }
        let first = Self { salt: rand::random(), journal: 0, ledger: Ledger::default() };
        Journal::create(folder, first.journal, Salt(first.salt))?;
        first.save(folder).map(|()| first)
    }

    pub(super) fn save(&self, folder: &Folder) -> Result<(), StoreError> {
        let mut bytes = postcard::to_stdvec(self).expect("a ledger has nothing that postcard refuses");
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        folder.replace(&folder.checkpoint(), &bytes)
    }
}
