//! A deploy of the next schema version, which rebuilds Job, while the writer writes.

use std::fs;
use std::time::{Duration, Instant};

use crate::Result;
use crate::lag::Probes;
use crate::site::Site;

const PROPERTY: &str = "properties:\n  name_length: { type: int64, expr: 'length(name)' }\n";
/// The rows that are sent for this long after it still count, so that the handover does.
const HANDOVER: Duration = Duration::from_secs(5);
/// The lag's p99 may be this many times its usual one.
const MOST_TIMES: f64 = 3.0;

pub struct Migration {
    start: Instant,
    end: Instant,
}

impl Migration {
    /// As the manual says: start the new scheduler, migrate, and stop the old one.
    pub fn deploy(site: &mut Site) -> Result<Self> {
        site.ontograph(&["init", "next", "--template", "gitlab"])?;
        let job = site.path("next/ontology/nodes/job.yaml");
        fs::write(&job, fs::read_to_string(&job)?.replacen("properties:\n", PROPERTY, 1))?;
        fs::write(site.path("next/SCHEMA_VERSION"), "1000")?;
        let settings = site.path("ontograph.yaml");
        fs::write(settings, "ontology: next/ontology")?;

        site.start_schedulers(1)?;
        let start = Instant::now();
        site.ontograph(&["migrate"])?;
        let end = Instant::now();
        std::thread::sleep(HANDOVER);
        site.end_oldest_scheduler(true)?;
        Ok(Self { start, end })
    }

    /// Prints the lag before it and during it, and compares them.
    pub fn judge(&self, probes: &Probes) -> Result<()> {
        let usual = probes.lags(|_, seen| seen < self.start);
        let during = probes.lags(|sent, seen| seen >= self.start && sent < self.end + HANDOVER);
        let times = during.percentile(99).div_duration_f64(usual.percentile(99));
        println!("migration: {:.1?}, with {times:.1} times the usual p99", self.end - self.start);
        println!("  before: {usual}\n  during: {during}");
        match times <= MOST_TIMES {
            true => Ok(()),
            false => Err(format!("the migration raised the lag over {MOST_TIMES} times").into()),
        }
    }
}
