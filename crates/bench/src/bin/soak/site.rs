//! The processes of a soak: one ClickHouse, and the schedulers that reach it by its URL.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use ontograph_warehouse::{Connection, Engine, EngineOptions, Warehouse};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::memory::{Samples, Trend};
use crate::{Arguments, Result};

/// So that faults also meet the other tasks. A verification would hold up the refresh for long.
const OTHER_TASKS: &str = "schedule: { repair: 20s, cleanup: 2m }";

pub struct Site {
    /// The oldest first. That one leads, unless an outage let the other in.
    schedulers: VecDeque<Scheduler>,
    engine: Option<Engine>,
    connection: Connection,
    binary: PathBuf,
    every: Duration,
    folder: TempDir,
}

struct Scheduler {
    process: Child,
    memory: Samples,
}

impl Site {
    pub fn new(arguments: &Arguments) -> Result<Self> {
        let beside = std::env::current_exe()?.with_file_name("ontograph");
        let binary = arguments.binary.as_ref().unwrap_or(&beside);
        let binary = binary.canonicalize().map_err(|error| {
            format!("{}: {error}; build it, or name one with --binary", binary.display())
        })?;
        let folder = tempfile::Builder::new().prefix("ontograph-soak-").tempdir()?;
        if !arguments.no_faults {
            fs::write(folder.path().join("ontograph.yaml"), OTHER_TASKS)?;
        }
        let engine = start_engine(&binary, folder.path(), None)?;
        let (connection, every) = (engine.connection(), arguments.every);
        let (schedulers, engine) = (VecDeque::new(), Some(engine));
        Ok(Self { schedulers, engine, connection, binary, every, folder })
    }

    pub fn warehouse(&self) -> Result<Warehouse> {
        Ok(Warehouse::connect(&self.connection)?)
    }

    /// Commands run in this folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Leaves the folder on disk.
    pub fn keep(&mut self) -> &Path {
        self.folder.disable_cleanup(true);
        self.folder.path()
    }

    /// Runs a command that must succeed, and returns its output.
    pub fn ontograph(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command(arguments).output()?;
        let [said, logged] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        match output.status.success() {
            true => Ok(said.into()),
            false => Err(format!("`{}` failed:\n{said}{logged}", arguments.join(" ")).into()),
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        // The caller's own options must not lead it to another database.
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("ONTOGRAPH_") {
                command.env_remove(name);
            }
        }
        command
            .args(arguments)
            .args(["--url", &self.connection.url, "--user", &self.connection.user])
            .env("ONTOGRAPH_PASSWORD", self.connection.password.expose())
            .current_dir(self.folder.path())
            .stdin(Stdio::null());
        command
    }

    pub fn start_schedulers(&mut self, count: usize) -> Result<()> {
        let every = humantime::format_duration(self.every).to_string();
        for started in 0..count {
            // So that the first is elected.
            std::thread::sleep(Duration::from_secs((started > 0).into()));
            let log =
                File::options().create(true).append(true).open(self.path("schedulers.log"))?;
            let process = self.command(&["run", "--every", &every]).stderr(log).spawn()?;
            self.schedulers.push_back(Scheduler { process, memory: Samples::new() });
        }
        Ok(())
    }

    /// Notes their memory, and fails if one has ended by itself.
    pub fn look_at_schedulers(&mut self) -> Result<()> {
        for Scheduler { process, memory } in &mut self.schedulers {
            if let Some(status) = process.try_wait()? {
                return Err(format!("a scheduler ended by itself, with {status}").into());
            }
            memory.take(process.id())?;
        }
        Ok(())
    }

    pub fn end_oldest_scheduler(&mut self, is_gentle: bool) -> Result<()> {
        self.schedulers.pop_front().filter(|_| is_gentle).map_or(Ok(()), Scheduler::stop)
    }

    pub fn stop_schedulers(&mut self) -> Result<Vec<Trend>> {
        let trends = self.schedulers.iter().map(|it| it.memory.trend()).collect();
        // The leader goes last, so that no other takes over.
        self.schedulers.drain(..).rev().try_for_each(Scheduler::stop)?;
        Ok(trends)
    }

    /// It comes back on the same port.
    pub fn restart_engine(&mut self, is_gentle: bool, outage: Duration) -> Result<()> {
        if let Some(engine) = self.engine.take().filter(|_| !is_gentle) {
            let status = fs::read_to_string(engine.folder().join("data/status"))?;
            let id = status.lines().find_map(|line| line.strip_prefix("PID: "));
            let id = id.and_then(|id| Pid::from_raw(id.parse().ok()?));
            kill_process(id.ok_or("the engine's status file names no process")?, Signal::KILL)?;
        }
        std::thread::sleep(outage);
        let port = self.connection.url.rsplit(':').next().unwrap_or_default().parse()?;
        self.engine = Some(start_engine(&self.binary, self.folder.path(), Some(port))?);
        Ok(())
    }
}

fn start_engine(binary: &Path, folder: &Path, port: Option<u16>) -> Result<Engine> {
    let data_dir = Some(folder.into());
    Ok(Engine::start(EngineOptions { data_dir, port, ..EngineOptions::new(binary) })?)
}

impl Scheduler {
    fn stop(mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.process), Signal::TERM)?;
        match self.process.wait()? {
            status if status.success() => Ok(()),
            status => Err(format!("a scheduler answered SIGTERM with {status}").into()),
        }
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
