//! Who holds a lease, as its table's comment says.

use std::fmt;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Holder {
    /// Tells one call from another, so that a retry can take over from itself.
    pub token: u64,
    host: String,
    /// The boot and the namespace in which `pid` means something. Containers can share a name.
    pid_space: String,
    pid: u32,
    /// When that process started, which tells it from a later one with its id.
    started: String,
}

impl Holder {
    pub fn this_call() -> Self {
        let pid = std::process::id();
        Self {
            token: getrandom::u64().unwrap_or(pid.into()),
            host: host(),
            pid_space: pid_space(),
            pid,
            started: process_status(pid).map(|(_, started)| started).unwrap_or_default(),
        }
    }

    /// Only a process on this host can be seen to have ended.
    pub fn is_known_dead(&self) -> bool {
        if self.host != host() || self.pid_space != pid_space() {
            return false;
        }
        if let Some((state, started)) = process_status(self.pid) {
            return state == "Z" || started != self.started;
        }
        let pid = i32::try_from(self.pid).ok().and_then(Pid::from_raw);
        pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "process {} on {}", self.pid, self.host)
    }
}

fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn pid_space() -> String {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{} {}", boot.trim(), namespace.display())
}

/// A process's state and start time, where there is a `/proc`.
fn process_status(pid: u32) -> Option<(String, String)> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The program's name comes first, and can hold spaces and parentheses.
    let mut fields = status.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.to_owned(), fields.nth(18)?.to_owned()))
}
