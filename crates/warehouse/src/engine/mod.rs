//! ClickHouse as a child process, for those who have no server.
//!
//! A program starts itself as the *host*, which opens ClickHouse's library and serves HTTP on the
//! loopback address. Every [`Engine`] on one folder shares one host, which stops after the last of
//! them is gone, however its process ended. `folder` explains the locks that see to this.

mod configuration;
mod error;
mod folder;
mod host;
mod library;
mod readers;

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

pub use configuration::{BOOT_PREFIX, EngineUser};
pub use error::EngineError;
pub use host::host_engine_if_asked;
pub use library::FetchProgress;
pub use readers::Readers;

use crate::Connection;
use error::At;
use folder::{Folder, Lock};

const POLL_INTERVAL: Duration = Duration::from_millis(3);
/// Opening or closing a folder with very many parts takes a while.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct EngineOptions {
    /// Where the data is kept. `None` is a throwaway folder, which goes with the engine.
    pub data_dir: Option<PathBuf>,
    /// A program whose `main` starts with [`host_engine_if_asked`].
    pub host: PathBuf,
    /// By default, any free one.
    pub port: Option<u16>,
    /// The server's default profile, as names and values.
    pub settings: Vec<(String, String)>,
    /// Users besides the administrator. The engine has no `CREATE USER`.
    pub users: Vec<EngineUser>,
    /// Roles that hold nothing, for grants to name. It has no `CREATE ROLE` either.
    pub roles: Vec<String>,
    /// Further elements of the server's configuration, such as `<macros>…</macros>`.
    pub server_xml: String,
    /// Variables for the host's process. They are written to a file, so none may be a secret.
    pub environment: Vec<(String, String)>,
    /// Hears of the download on first use.
    pub progress: Box<dyn Fn(FetchProgress) + Send + Sync>,
}

impl EngineOptions {
    /// A throwaway engine on any free port.
    pub fn new(host: impl Into<PathBuf>) -> Self {
        Self {
            data_dir: None,
            host: host.into(),
            port: None,
            settings: Vec::new(),
            users: Vec::new(),
            roles: Vec::new(),
            server_xml: String::new(),
            environment: Vec::new(),
            progress: Box::new(|_| ()),
        }
    }

    /// Whether it asks for something that a host reads only as it starts.
    fn configures_host(&self) -> bool {
        let Self { settings, users, roles, server_xml, .. } = self;
        !(settings.is_empty() && users.is_empty() && roles.is_empty() && server_xml.is_empty())
    }
}

/// Keeps the embedded ClickHouse running.
pub struct Engine {
    connection: Connection,
    port: u16,
    folder: Folder,
    program: host::Program,
    /// Held shared for as long as we need the host.
    presence: File,
    /// `None` if another process started it.
    host: Option<Child>,
}

impl Engine {
    /// Starts an engine on the folder, or joins the one that serves it. Blocks until it listens.
    pub fn start(options: EngineOptions) -> Result<Self, EngineError> {
        let folder = match &options.data_dir {
            Some(data_dir) => Folder::create(data_dir)?,
            None => {
                // Fetched first, so that a failed download leaves no folder behind.
                library::locate(&options.progress)?;
                Folder::throwaway()?
            }
        };
        Self::start_in(folder.clone(), &options).inspect_err(|_| {
            if options.data_dir.is_none() {
                let _ = fs::remove_dir_all(folder.path());
            }
        })
    }

    /// An engine that leaves nothing behind, even if this process never drops it.
    pub fn throwaway(host: impl Into<PathBuf>) -> Result<Self, EngineError> {
        Self::start(EngineOptions::new(host))
    }

    /// Logs in as the administrator.
    pub fn connection(&self) -> Connection {
        self.connection.clone()
    }

    /// Logs in as the [`Readers`] of that name.
    pub fn reader_connection(&self, name: &str) -> Connection {
        Connection { user: name.into(), ..self.connection() }
    }

    /// Replaces the readers of that name, for this and every later start. It waits until no
    /// statement runs, and restarts the engine on its port, so that all who share it can go on.
    pub async fn admit(&self, readers: &Readers) -> Result<(), EngineError> {
        readers::admit(self, readers).await
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Holds the administrator's password. Only its owner can read it.
    pub fn password_file(&self) -> PathBuf {
        self.folder.password_file()
    }

    /// Holds all of the engine's files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// False once the host has been killed or has crashed, even if another has started on a new port.
    pub fn is_running(&self) -> bool {
        // A restart holds the door from one host to the next.
        let _door = self.folder.open(Lock::Door).inspect(|door| drop(door.lock()));
        matches!(self.folder.try_lock(Lock::Host), Ok(None))
            && self.folder.port() == Some(self.port)
    }

    fn start_in(folder: Folder, options: &EngineOptions) -> Result<Self, EngineError> {
        let door = folder.open(Lock::Door)?;
        door.lock().at(folder.path())?;
        let presence = folder.open(Lock::Presence)?;
        presence.lock_shared().at(folder.path())?;
        let password = folder.password()?;

        let program = host::Program {
            path: options.host.clone(),
            discards: options.data_dir.is_none(),
            environment: options.environment.clone(),
        };
        let mut host: Option<Child> = None;
        let deadline = Instant::now() + PATIENCE;
        let port = loop {
            if let Some(child) = &mut host {
                if let Some(status) = child.try_wait().at(&options.host)? {
                    return Err(EngineError::from_log(&folder, options.port, status));
                }
            } else if let Some(claim) = folder.try_lock(Lock::Host)? {
                let library = library::locate(&options.progress)?;
                folder.forget_port();
                folder.take_restart_request();
                configuration::write(&folder, options, &password)?;
                host = Some(host::spawn(&program, &library, &folder, claim)?);
            }
            if let Some(port) = folder.port() {
                break port;
            }
            if Instant::now() > deadline {
                return Err(EngineError::TooSlow { log: folder.log_file() });
            }
            std::thread::sleep(POLL_INTERVAL);
        };

        let differs = options.port.is_some_and(|asked| asked != port)
            || options.configures_host()
            || !folder.host_has_environment(&options.environment);
        if host.is_none() && differs {
            return Err(EngineError::AlreadyRunning { folder: folder.path().into(), port });
        }
        let connection = Connection {
            user: configuration::ADMINISTRATOR.into(),
            password,
            ..Connection::new(format!("http://127.0.0.1:{port}"))
        };
        Ok(Self { connection, port, folder, program, presence, host })
    }

    /// If no one else needs the host, waits until it has closed its files.
    fn leave(&self) -> Result<(), EngineError> {
        let door = self.folder.open(Lock::Door)?;
        door.lock().at(self.folder.path())?;
        let host = self.folder.open(Lock::Host)?;
        // Changing our own lock, not dropping it, keeps the host from taking it meanwhile.
        let was_last = self.presence.try_lock().is_ok();
        self.presence.unlock().at(self.folder.path())?;

        let deadline = Instant::now() + PATIENCE;
        while was_last && host.try_lock().is_err() && Instant::now() < deadline {
            std::thread::sleep(POLL_INTERVAL);
        }
        // With a connection open, ClickHouse ends the host before that can clear its folder away.
        if was_last && self.program.discards {
            let _ = fs::remove_dir_all(self.folder.path());
        }
        Ok(())
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Err(error) = self.leave() {
            tracing::debug!("did not wait for the embedded engine to stop: {error}");
        }
        if let Some(mut host) = self.host.take() {
            // It may go on serving others, and must not end as a zombie.
            let _ = std::thread::Builder::new().spawn(move || host.wait());
        }
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Engine({:?})", self.connection)
    }
}
