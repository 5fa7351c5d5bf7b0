//! A table's files on the local disk. Whatever is written is durable, with its name, before the write returns. The
//! library's own storage leaves out the metadata and the folders, so that a power cut can break a table.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use iceberg::io::{FileMetadata, FileRead, FileWrite, InputFile, OutputFile, Storage, StorageConfig, StorageFactory};
use iceberg::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use sluis_io::{RealDisk, blocking, disk};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct LocalStorage;

/// Does `work` on a thread that may block. Its error names the file.
async fn on<T: Send + 'static>(
    location: &str,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let path = PathBuf::from(location.strip_prefix("file://").or(location.strip_prefix("file:")).unwrap_or(location));
    let done = if path.is_absolute() {
        blocking(move || work(&path)).await
    } else {
        Err(io::Error::other("it is not on this machine"))
    };
    done.map_err(|cause| Error::new(ErrorKind::Unexpected, format!("cannot use {location}: {cause}")))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn ignoring_absence(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[typetag::serde]
impl StorageFactory for LocalStorage {
    fn build(&self, _: &StorageConfig) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(Self))
    }
}

#[async_trait]
#[typetag::serde]
impl Storage for LocalStorage {
    async fn exists(&self, location: &str) -> Result<bool> {
        on(location, Path::try_exists).await
    }

    async fn metadata(&self, location: &str) -> Result<FileMetadata> {
        on(location, |path| Ok(FileMetadata { size: path.metadata()?.len() })).await
    }

    async fn read(&self, location: &str) -> Result<Bytes> {
        on(location, |path| fs::read(path).map(Bytes::from)).await
    }

    async fn reader(&self, location: &str) -> Result<Box<dyn FileRead>> {
        let file = on(location, |path| File::open(path)).await?;
        Ok(Box::new(Open { location: location.into(), file: Arc::new(file) }))
    }

    async fn write(&self, location: &str, bytes: Bytes) -> Result<()> {
        let mut file = self.writer(location).await?;
        file.write(bytes).await?;
        file.close().await.map(drop)
    }

    async fn writer(&self, location: &str) -> Result<Box<dyn FileWrite>> {
        let file = on(location, |path| {
            if !folder_of(path).try_exists()? {
                disk::create_dir_all(&RealDisk, folder_of(path))?;
            }
            File::create(path)
        });
        Ok(Box::new(Open { location: location.into(), file: Arc::new(file.await?) }))
    }

    async fn delete(&self, location: &str) -> Result<()> {
        on(location, |path| ignoring_absence(fs::remove_file(path))).await
    }

    async fn delete_prefix(&self, location: &str) -> Result<()> {
        on(location, |path| ignoring_absence(fs::remove_dir_all(path))).await
    }

    async fn delete_stream(&self, mut locations: BoxStream<'static, String>) -> Result<()> {
        while let Some(location) = locations.next().await {
            self.delete(&location).await?;
        }
        Ok(())
    }

    fn new_input(&self, location: &str) -> Result<InputFile> {
        Ok(InputFile::new(Arc::new(Self), location.into()))
    }

    fn new_output(&self, location: &str) -> Result<OutputFile> {
        Ok(OutputFile::new(Arc::new(Self), location.into()))
    }
}

struct Open {
    location: String,
    file: Arc<File>,
}

#[async_trait]
impl FileRead for Open {
    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let (file, mut bytes) = (self.file.clone(), vec![0; range.end.saturating_sub(range.start) as usize]);
        on(&self.location, move |_| file.read_exact_at(&mut bytes, range.start).map(|()| bytes.into())).await
    }
}

#[async_trait]
impl FileWrite for Open {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        let mut file = self.file.clone();
        on(&self.location, move |_| file.write_all(&bytes)).await
    }

    async fn close(&mut self) -> Result<FileMetadata> {
        let file = self.file.clone();
        let synced = on(&self.location, move |path| {
            file.sync_all()?;
            File::open(folder_of(path))?.sync_all()?;
            Ok(FileMetadata { size: file.metadata()?.len() })
        });
        synced.await
    }
}
