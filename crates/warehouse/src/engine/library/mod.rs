//! Finds ClickHouse's library, fetching it on first use.

mod download;
mod release;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::error::{At, EngineError};
use release::Release;

const FILE_NAME: &str = "libchdb.so";

/// How far the first fetch has come, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FetchProgress {
    Downloading { done: u64, total: Option<u64> },
    Unpacking { done: u64, total: u64 },
    Finished,
}

type Listener<'a> = &'a dyn Fn(FetchProgress);

pub fn locate(progress: Listener) -> Result<PathBuf, EngineError> {
    if let Some(path) = variable("ONTOGRAPH_LIBCHDB") {
        return match path.is_file() {
            true => std::path::absolute(&path).at(&path),
            false => Err(EngineError::NoLibrary { path }),
        };
    }
    let release = Release::for_this_machine()?;
    let folder = cache()?.join("ontograph").join(&release.name);
    cached(&release, &std::path::absolute(&folder).at(&folder)?, progress)
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn cache() -> Result<PathBuf, EngineError> {
    variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache"))).ok_or_else(
        || EngineError::Fetch { reason: "neither HOME nor XDG_CACHE_HOME is set".into() },
    )
}

/// The library gets its name only once it is whole and checked.
fn cached(release: &Release, folder: &Path, progress: Listener) -> Result<PathBuf, EngineError> {
    let library = folder.join(FILE_NAME);
    let is_there = || fs::metadata(&library).is_ok_and(|it| it.len() == release.pin.library_bytes);
    if is_there() {
        return Ok(library);
    }

    fs::create_dir_all(folder).at(folder)?;
    let turn = File::create(folder.join("fetch.lock")).at(folder)?;
    if turn.try_lock().is_err() {
        tracing::info!("waiting for another process that fetches the embedded ClickHouse");
        turn.lock().at(folder)?;
    }
    if is_there() {
        return Ok(library);
    }

    // One name for every attempt, so that an interrupted one is cleared away by the next.
    let scratch = folder.join("partial");
    let _ = fs::remove_dir_all(&scratch);
    fs::create_dir(&scratch).at(&scratch)?;
    let fetched =
        fetch(release, &scratch, progress).and_then(|file| fs::rename(file, &library).at(&library));
    let _ = fs::remove_dir_all(&scratch);
    progress(FetchProgress::Finished);
    fetched.map(|()| library)
}

fn fetch(release: &Release, scratch: &Path, progress: Listener) -> Result<PathBuf, EngineError> {
    let failed = |reason| EngineError::Fetch { reason };
    let archive = download::archive(release, scratch, progress).map_err(failed)?;
    let library = scratch.join(FILE_NAME);
    let hash = unpack(&archive, &library, progress)
        .map_err(|error| failed(format!("unpacking into {}: {error}", scratch.display())))?;
    if hash != release.pin.library_sha256 {
        return Err(failed(format!("its SHA-256 is {hash}, not {}", release.pin.library_sha256)));
    }
    Ok(library)
}

/// Writes the archive's library to `target`, and returns its SHA-256.
fn unpack(archive: &Path, target: &Path, progress: Listener) -> io::Result<String> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive)?));
    for entry in archive.entries()? {
        let entry = entry?;
        if entry.path()?.file_name().is_some_and(|name| name == FILE_NAME) {
            let total = entry.size();
            return save(entry, target, |done| progress(FetchProgress::Unpacking { done, total }));
        }
    }
    Err(io::Error::other(format!("the archive holds no {FILE_NAME}")))
}

/// Copies to a new file on disk, and returns the SHA-256 of what it wrote.
fn save(mut source: impl Read, target: &Path, progress: impl Fn(u64)) -> io::Result<String> {
    let mut file = File::create(target)?;
    let (mut hash, mut done, mut buffer) = (Sha256::new(), 0, vec![0; 1 << 20]);
    loop {
        let length = source.read(&mut buffer)?;
        if length == 0 {
            file.sync_all()?;
            return Ok(hex::encode(hash.finalize()));
        }
        hash.update(&buffer[..length]);
        file.write_all(&buffer[..length])?;
        done += length as u64;
        progress(done);
    }
}
