//! Changes that survive a power cut once they return.

use std::io;
use std::path::{Path, PathBuf};

use super::{Access, Disk};

/// Makes a directory and any missing parents.
///
/// Each name on the way is synced even if it was there, since whoever made it may have died before doing so.
pub fn create_dir_all(disk: &dyn Disk, path: &Path) -> io::Result<()> {
    use io::ErrorKind::{AlreadyExists, InvalidInput, PermissionDenied, ReadOnlyFilesystem};
    if path.file_name().is_none() {
        return Ok(());
    }
    let parent = directory_of(path);
    create_dir_all(disk, parent)?;
    match disk.create_dir(path) {
        Ok(()) => disk.sync_dir(parent),
        Err(error) if error.kind() == AlreadyExists => match disk.sync_dir(parent) {
            // A directory that was set up for us may lie in one that is not ours to sync.
            Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | ReadOnlyFilesystem) => Ok(()),
            synced => synced,
        },
        Err(error) => Err(error),
    }
}

/// Gives the file at `path` these contents. Whenever the power fails, it is wholly old or wholly new.
///
/// The contents are first written to `path` plus `.new`, so one file must not be replaced by two callers at once.
pub fn replace_file(disk: &dyn Disk, path: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = draft_of(path);
    let file = disk.open(&draft, Access::Write)?;
    let replaced = file
        .truncate(0)
        .and_then(|()| file.write_at(0, &[contents]))
        .and_then(|()| file.sync())
        .and_then(|()| disk.rename(&draft, path));
    if replaced.is_err() {
        // The first error is the one to tell, and a draft that stays is overwritten by the next attempt.
        let _ = disk.remove_file(&draft);
    }
    replaced?;
    disk.sync_dir(directory_of(path))
}

pub(crate) fn draft_of(path: &Path) -> PathBuf {
    path.with_added_extension("new")
}

fn directory_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        Some(parent) => parent,
        None => path,
    }
}
