//! The child process in which ClickHouse runs.

use std::error::Error;
use std::ffi::{CString, c_char, c_int, c_void};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::mpsc;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Signal, getpid, kill_process};
use rustix::pty::{self, OpenptFlags};

use super::error::{At, EngineError};
use super::folder::{Folder, Lock, PORT_FILE};
use super::{POLL_INTERVAL, configuration};

const HOST_FLAG: &str = "--host-embedded-engine";
const DISCARD_FLAG: &str = "--discard";
const PROMPT: &str = ":) ";
const KEY_INTERVAL: Duration = Duration::from_millis(50);

/// Call this first in `main`. In a process that was started as an engine's host, it never returns.
pub fn host_engine_if_asked() {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [flag, library, folder, rest @ ..] = arguments.as_slice() else { return };
    if flag != HOST_FLAG {
        return;
    }
    let folder = Folder::existing(PathBuf::from(folder));
    let (deserted, was_deserted) = mpsc::channel();
    let outcome = serve(Path::new(library), &folder, deserted);
    folder.forget_port();
    if let Err(error) = &outcome {
        let _ = writeln!(io::stderr(), "{error}");
    }
    // After a failed start the folder is left to the parent, which needs the log.
    if rest.iter().any(|flag| flag == DISCARD_FLAG) && was_deserted.try_recv().is_ok() {
        let _ = fs::remove_dir_all(folder.path());
    }
    std::process::exit(outcome.is_err().into());
}

/// How a host is started.
#[derive(Clone)]
pub struct Program {
    pub path: PathBuf,
    /// It removes the folder once no one needs it.
    pub discards: bool,
    pub environment: Vec<(String, String)>,
}

/// The host inherits `claim`, the lock that marks it alive, so no moment passes without a holder.
pub fn spawn(
    program: &Program,
    library: &Path,
    folder: &Folder,
    claim: File,
) -> Result<Child, EngineError> {
    let log_file = folder.log_file();
    let log = File::create(&log_file).at(&log_file)?;
    folder.record_environment(&program.environment)?;
    Command::new(&program.path)
        .arg(HOST_FLAG)
        .args([library, folder.path()])
        .args(program.discards.then_some(DISCARD_FLAG))
        .env_remove("ONTOGRAPH_PASSWORD")
        .env_remove("ONTOGRAPH_POSTGRES_URL")
        .env_remove("PGPASSWORD")
        .envs(program.environment.iter().cloned())
        .stdin(claim)
        .stdout(log.try_clone().at(&log_file)?)
        .stderr(log)
        .spawn()
        .at(&program.path)
}

/// Runs ClickHouse until it fails to listen, a restart is asked for, or no one needs it any more,
/// which `deserted` is told.
fn serve(
    library: &Path,
    folder: &Folder,
    deserted: mpsc::Sender<()>,
) -> Result<(), Box<dyn Error>> {
    // Ctrl-C is meant for the command. It would stop the engine uncleanly.
    rustix::process::setsid()?;
    std::env::set_current_dir(folder.path())?;
    // The claim must last until the process is gone.
    std::mem::forget(io::stdin().as_fd().try_clone_to_owned()?);

    let keyboard = attach_terminal()?;
    let presence = folder.open(Lock::Presence)?;
    // Opened now, since ClickHouse may use up the files that a process is allowed.
    let log = File::open(folder.log_file())?;
    let (watched, keys) = (folder.clone(), keyboard.try_clone()?);
    std::thread::Builder::new().spawn(move || {
        // One that cannot serve must go, or the commands that wait for it would keep it alive.
        // Whatever broke it may also keep it from obeying `exit`.
        if !comes_to_listen(&watched, log) {
            let _ = kill_process(getpid(), Signal::KILL);
        }
        while presence.lock().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
        let _ = deserted.send(());
        watched.forget_port();
        type_exit(keys)
    })?;
    let watched = folder.clone();
    std::thread::Builder::new().spawn(move || {
        while !watched.take_restart_request() {
            std::thread::sleep(KEY_INTERVAL);
        }
        type_exit(keyboard)
    })?;

    let listen = format!(
        "SYSTEM START LISTEN HTTP; SELECT getServerPort('http_port') INTO OUTFILE '{PORT_FILE}' FORMAT TSV"
    );
    let arguments = [
        ["clickhouse", "--interactive"],
        ["--config-file", configuration::FILE],
        ["--path", "data"],
        // The prompt changes this file's mode, so it must be one of our own.
        ["--history_file", "history"],
        ["--query", &listen],
    ];
    run_clickhouse(library, arguments.into_iter().flatten().chain(["--disable_suggestion"]))
}

/// Waits for the port, or for the prompt, which ClickHouse shows whether or not it could listen.
fn comes_to_listen(folder: &Folder, mut log: File) -> bool {
    let mut printed = Vec::new();
    while folder.port().is_none() && !String::from_utf8_lossy(&printed).contains(PROMPT) {
        std::thread::sleep(POLL_INTERVAL);
        let _ = log.read_to_end(&mut printed);
    }
    folder.port().is_some()
}

/// The prompt drops what is typed before it is ready.
fn type_exit(mut keyboard: File) -> ! {
    loop {
        let _ = keyboard.write_all(b"exit\r");
        std::thread::sleep(KEY_INTERVAL);
    }
}

/// Puts a terminal on standard input, and returns its other end. Without a terminal, one malformed
/// connection aborts ClickHouse.
fn attach_terminal() -> io::Result<File> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let name = pty::ptsname(&master, Vec::new())?;
    let slave = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY, Mode::empty())?;
    rustix::stdio::dup2_stdin(slave)?;
    Ok(master.into())
}

#[allow(unsafe_code)]
fn run_clickhouse<'a>(
    library: &Path,
    arguments: impl Iterator<Item = &'a str>,
) -> Result<(), Box<dyn Error>> {
    type Main = unsafe extern "C" fn(c_int, *mut *mut c_char) -> *mut c_void;

    let mut argv = Vec::new();
    for argument in arguments {
        argv.push(CString::new(argument)?.into_raw());
    }
    let argc = c_int::try_from(argv.len())?;
    argv.push(std::ptr::null_mut());

    // SAFETY: the file is libchdb, as fetched and checked or as the user named it, and `Main` is
    // this function's signature in `chdb.h`. The arguments and the library are never freed, since
    // ClickHouse's threads may use them until the process ends.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(library)?));
        library.get::<Main>(b"chdb_query_cmdline\0")?(argc, argv.leak().as_mut_ptr());
    }
    Ok(())
}
