//! The real `ontograph` binary, timed as a whole process.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::lake::Lake;
use crate::{Bench, Result};

pub fn database(lake: &Lake<'_>) -> String {
    format!("graph_{}", lake.jobs)
}

/// A binary, its ontology and its graph.
pub struct Build<'a> {
    pub binary: &'a Path,
    pub ontology: &'a Path,
    pub database: String,
}

pub fn build<'a>(bench: &'a Bench, lake: &Lake<'_>) -> Build<'a> {
    Build { binary: &bench.binary, ontology: bench.folder.path(), database: database(lake) }
}

pub fn run(bench: &Bench, lake: &Lake<'_>, arguments: &[&str]) -> Result<u64> {
    build(bench, lake).run(bench, lake, arguments)
}

impl Build<'_> {
    /// Returns the process's peak memory, where the system tells it.
    pub fn run(&self, bench: &Bench, lake: &Lake<'_>, arguments: &[&str]) -> Result<u64> {
        let child = Command::new(self.binary)
            .args(arguments)
            .args(["--url", &bench.connection.url, "--user", &bench.indexer.name])
            .args(["--source-database", &lake.database, "--graph-database", &self.database])
            .env("ONTOGRAPH_ONTOLOGY", self.ontology)
            .env("ONTOGRAPH_PASSWORD", bench.indexer.password.expose())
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
        let output = output?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        // A retry would hide that the run did not fit under the cap on memory.
        match output.status.success() && !said.contains("; trying again in ") {
            true => Ok(peak),
            false => Err(said.into()),
        }
    }
}

fn peak_memory(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
