//! Whether a process's memory stays level.

use std::fmt;
use std::time::Instant;

use crate::Result;

/// What the allocator alone may add between the two measurements: a tenth, and this much.
const SLACK_KIBIBYTES: u64 = 1024;

pub struct Samples {
    since: Instant,
    kibibytes: Vec<u64>,
}

/// The medians of the second and of the last quarter of a life. The first is for warming up.
pub struct Trend {
    seconds: u64,
    early: u64,
    late: u64,
}

impl Samples {
    pub fn new() -> Self {
        Self { since: Instant::now(), kibibytes: Vec::new() }
    }

    /// Without the program's own pages, which are most of it and would hide a small leak.
    pub fn take(&mut self, process: u32) -> Result<()> {
        let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
        let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        if let Some(number) = resident.and_then(|it| it.split_whitespace().next()) {
            self.kibibytes.push(number.parse()?);
        }
        Ok(())
    }

    pub fn trend(&self) -> Trend {
        let quarter = self.kibibytes.len() / 4;
        let median = |skipped| {
            let mut some: Vec<_> = self.kibibytes.iter().skip(skipped).take(quarter).collect();
            some.sort();
            some.get(quarter / 2).map_or(0, |it| **it)
        };
        let seconds = self.since.elapsed().as_secs();
        Trend { seconds, early: median(quarter), late: median(3 * quarter) }
    }
}

impl Trend {
    pub fn is_level(&self) -> bool {
        self.early > 0 && self.late <= self.early + self.early / 10 + SLACK_KIBIBYTES
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [early, late] = [self.early, self.late].map(|it| it as f64 / 1024.0);
        let seconds = self.seconds;
        write!(
            formatter,
            "{early:.1} MiB, then {late:.1} MiB, in a scheduler that lived {seconds} s"
        )
    }
}
