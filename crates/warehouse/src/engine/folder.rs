//! The engine's files, and the locks through which processes share it.
//!
//! The system releases a lock when its holder dies, so no crash leaves a stale one.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::error::{At, EngineError};
use crate::Secret;

pub const PORT_FILE: &str = "port";
/// ClickHouse merges the files in it into `users.xml`.
pub const READERS_FOLDER: &str = "users.d";
const RESTART_FILE: &str = "restart";
const ENVIRONMENT_FILE: &str = "environment";

#[derive(Clone, Copy)]
pub enum Lock {
    /// Held while coming or going, so that one process at a time does.
    Door,
    /// Shared by all who use the engine. The host waits to hold it alone, and then stops.
    Presence,
    /// Held by the host for its whole life.
    Host,
}

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    /// Takes a folder inside `data_dir`, whose other contents and permissions are not ours.
    pub fn create(data_dir: &Path) -> Result<Self, EngineError> {
        let path = std::path::absolute(data_dir).at(data_dir)?.join("engine");
        DirBuilder::new().recursive(true).mode(0o700).create(&path).at(&path)?;
        Ok(Self(path))
    }

    pub fn throwaway() -> Result<Self, EngineError> {
        let folder = tempfile::Builder::new()
            .prefix("ontograph-engine-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()
            .at(&std::env::temp_dir())?;
        Ok(Self(folder.keep()))
    }

    pub fn existing(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn log_file(&self) -> PathBuf {
        self.0.join("engine.log")
    }

    pub fn password_file(&self) -> PathBuf {
        self.0.join("password")
    }

    pub fn open(&self, lock: Lock) -> Result<File, EngineError> {
        let path = self.0.join(match lock {
            Lock::Door => "door.lock",
            Lock::Presence => "presence.lock",
            Lock::Host => "host.lock",
        });
        OpenOptions::new().create(true).append(true).open(&path).at(&path)
    }

    pub fn try_lock(&self, lock: Lock) -> Result<Option<File>, EngineError> {
        let file = self.open(lock)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(&self.0),
        }
    }

    /// The host writes it once it listens. Without its line break, it is not whole yet.
    pub fn port(&self) -> Option<u16> {
        fs::read_to_string(self.0.join(PORT_FILE)).ok()?.strip_suffix('\n')?.parse().ok()
    }

    pub fn forget_port(&self) {
        let _ = fs::remove_file(self.0.join(PORT_FILE));
    }

    pub fn ask_for_restart(&self) -> Result<(), EngineError> {
        self.write(RESTART_FILE, "")
    }

    /// Whether a restart was asked for since the last call.
    pub fn take_restart_request(&self) -> bool {
        fs::remove_file(self.0.join(RESTART_FILE)).is_ok()
    }

    /// Notes the variables that a host is given, for those who join it.
    pub fn record_environment(&self, variables: &[(String, String)]) -> Result<(), EngineError> {
        self.write(ENVIRONMENT_FILE, &variables.iter().map(assignment).collect::<String>())
    }

    pub fn host_has_environment(&self, variables: &[(String, String)]) -> bool {
        let recorded = fs::read_to_string(self.0.join(ENVIRONMENT_FILE)).unwrap_or_default();
        variables.iter().all(|it| recorded.contains(&assignment(it)))
    }

    /// Made on first use and then kept, so that saved logins go on working.
    pub fn password(&self) -> Result<Secret, EngineError> {
        let path = self.password_file();
        match fs::read_to_string(&path) {
            Ok(text) if !text.trim().is_empty() => return Ok(Secret::new(text.trim())),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error).at(&path),
            _ => {}
        }
        let mut random = [0; 24];
        getrandom::fill(&mut random)
            .map_err(|error| io::Error::other(error.to_string()))
            .at(&path)?;
        let password = hex::encode(random);
        // Readers log in with the old one. They are written again when they are next needed.
        let _ = fs::remove_dir_all(self.0.join(READERS_FOLDER));
        self.write("password", &password)?;
        self.write(".gitignore", "*\n")?;
        Ok(Secret::new(password))
    }

    pub fn write(&self, name: &str, text: &str) -> Result<(), EngineError> {
        let path = self.0.join(name);
        let file =
            OpenOptions::new().create(true).write(true).truncate(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(text.as_bytes())).at(&path)
    }
}

fn assignment((name, value): &(String, String)) -> String {
    format!("{name}={value}\n")
}
