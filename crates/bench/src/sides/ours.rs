//! The real `ontograph` binary, timed as a whole process.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::lake::Lake;
use crate::{Bench, Result};

pub fn database(lake: &Lake<'_>) -> String {
    format!("graph_{}", lake.jobs)
}

/// Returns the process's peak memory, where the system tells it.
pub fn run(bench: &Bench, lake: &Lake<'_>, arguments: &[&str]) -> Result<u64> {
    let child = Command::new(&bench.binary)
        .args(arguments)
        .args(["--url", &bench.connection.url, "--user", &bench.connection.user])
        .args(["--source-database", &lake.database, "--graph-database", &database(lake)])
        .env("ONTOGRAPH_ONTOLOGY", bench.folder.path())
        .env("ONTOGRAPH_PASSWORD", bench.connection.password.expose())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (pid, has_ended) = (child.id(), AtomicBool::new(false));
    let (output, peak) = std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut peak = 0;
            while !has_ended.load(Ordering::Relaxed) {
                peak = peak_memory(pid).unwrap_or(peak);
                std::thread::park_timeout(Duration::from_millis(20));
            }
            peak
        });
        let output = child.wait_with_output();
        has_ended.store(true, Ordering::Relaxed);
        watcher.thread().unpark();
        (output, watcher.join().unwrap_or_default())
    });
    match output? {
        output if output.status.success() => Ok(peak),
        output => Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()),
    }
}

fn peak_memory(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
