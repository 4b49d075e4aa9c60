//! Files that appear whole or not at all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, path};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use tempfile::TempDir;
use tokio::fs::File;
use tokio::io::AsyncWriteExt;

use super::Error;

/// A hidden folder beside the destination, and so on its file system. Dropping it removes it.
pub(super) struct Staging {
    folder: TempDir,
    destination: PathBuf,
}

pub(super) struct StagedFile<'a> {
    file: File,
    staging: &'a Staging,
}

impl Staging {
    pub fn beside(destination: &Path) -> Result<Self, Error> {
        // Without a last slash, which a file could not be renamed to.
        let destination: PathBuf = destination.components().collect();
        if destination.symlink_metadata().is_ok() {
            return Err(Error::Exists(destination));
        }
        let create = || {
            let absolute = path::absolute(&destination)?;
            let parent = absolute.parent().ok_or(io::ErrorKind::InvalidInput)?;
            fs::create_dir_all(parent)?;
            tempfile::Builder::new().prefix(".ontograph-export-").tempdir_in(parent)
        };
        match create() {
            Ok(folder) => Ok(Self { folder, destination }),
            Err(source) => Err(Error::Write { path: destination, source }),
        }
    }

    /// `name` is a path within the folder that is being made.
    pub async fn create(&self, name: &str) -> Result<StagedFile<'_>, Error> {
        let path = self.content().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(|it| self.failure(it))?;
        let file = File::create_new(path).await.map_err(|it| self.failure(it))?;
        Ok(StagedFile { file, staging: self })
    }

    pub fn publish_folder(self) -> Result<(), Error> {
        fs::create_dir_all(self.content()).map_err(|it| self.failure(it))?;
        self.publish(&self.content())
    }

    /// Publishes one file: `head`, the files of these `names`, then `tail`.
    pub async fn publish_joined(
        self,
        head: String,
        names: &[String],
        tail: &'static str,
    ) -> Result<(), Error> {
        let joined = self.folder.path().join("joined");
        let mut file = fs::File::create_new(&joined).map_err(|it| self.failure(it))?;
        let parts: Vec<_> = names.iter().map(|name| self.content().join(name)).collect();
        let join = move || {
            file.write_all(head.as_bytes())?;
            for part in parts {
                io::copy(&mut fs::File::open(&part)?, &mut file)?;
                fs::remove_file(part)?;
            }
            file.write_all(tail.as_bytes())?;
            file.sync_all()
        };
        let done = tokio::task::spawn_blocking(join).await.unwrap_or_else(|it| Err(it.into()));
        done.map_err(|it| self.failure(it))?;
        self.publish(&joined)
    }

    fn content(&self) -> PathBuf {
        self.folder.path().join("content")
    }

    /// The destination may have been taken while we worked.
    fn publish(&self, made: &Path) -> Result<(), Error> {
        let renamed = match renameat_with(CWD, made, CWD, &self.destination, RenameFlags::NOREPLACE)
        {
            Ok(()) => Ok(()),
            Err(_) if self.destination.symlink_metadata().is_ok() => {
                return Err(Error::Exists(self.destination.clone()));
            }
            // Some file systems, such as NFS, do not know the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => fs::rename(made, &self.destination),
            Err(errno) => Err(errno.into()),
        };
        renamed.map_err(|it| self.failure(it))
    }

    fn failure(&self, source: io::Error) -> Error {
        Error::Write { path: self.destination.clone(), source }
    }
}

impl StagedFile<'_> {
    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.file.write_all(bytes).await.map_err(|it| self.staging.failure(it))
    }

    pub async fn finish(mut self) -> Result<(), Error> {
        // Only a flush reports that the last write failed.
        self.file.flush().await.map_err(|it| self.staging.failure(it))?;
        self.file.sync_all().await.map_err(|it| self.staging.failure(it))
    }
}
