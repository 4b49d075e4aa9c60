//! Why the embedded engine did not start.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use super::folder::Folder;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EngineError {
    #[error("the embedded ClickHouse cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error(
        "cannot fetch the embedded ClickHouse: {reason}; set ONTOGRAPH_LIBCHDB to a copy of its libchdb.so, or use a server with --url"
    )]
    Fetch { reason: String },
    #[error(
        "the embedded ClickHouse is fetched only for Linux on x86-64, and this is {os} on {architecture}; use a server with --url, or set ONTOGRAPH_LIBCHDB to a libchdb.so of chdb-core {version} that you trust"
    )]
    Platform { os: &'static str, architecture: &'static str, version: &'static str },
    #[error("ONTOGRAPH_LIBCHDB names {}, which is not a file; point it at libchdb.so", path.display())]
    NoLibrary { path: PathBuf },
    #[error("port {port} is taken; choose another")]
    PortTaken { port: u16 },
    #[error(
        "an engine with other settings already serves {} on port {port}; stop the commands that use it first",
        folder.display()
    )]
    AlreadyRunning { folder: PathBuf, port: u16 },
    #[error(
        "`{name}` cannot name a user: take letters, digits and `_`, and not `admin` or `default`"
    )]
    UserName { name: String },
    #[error(
        "the embedded ClickHouse must restart to learn of a new tenant or table, and another command keeps it busy; try again when that has ended"
    )]
    Busy,
    #[error("the embedded ClickHouse did not start: {reason}")]
    Stopped { reason: String },
    #[error("the embedded ClickHouse is still not listening; see {}", log.display())]
    TooSlow { log: PathBuf },
}

impl EngineError {
    /// The host reports only through its log.
    pub(super) fn from_log(folder: &Folder, port: Option<u16>, status: ExitStatus) -> Self {
        let log = std::fs::read(folder.log_file()).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        if let Some(port) = port.filter(|_| log.contains("Address already in use")) {
            return Self::PortTaken { port };
        }
        let line = log
            .lines()
            .find(|line| line.contains("Exception"))
            .or_else(|| log.lines().rfind(|line| !line.trim().is_empty()));
        Self::Stopped { reason: line.map_or_else(|| status.to_string(), |line| line.trim().into()) }
    }
}

/// Names the file that an I/O error is about.
pub(super) trait At<T> {
    fn at(self, path: &Path) -> Result<T, EngineError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, EngineError> {
        self.map_err(|cause| EngineError::File { path: path.into(), cause })
    }
}
