//! What a run tells its caller while it works.

use std::time::Duration;

use ontograph_ontology::SchemaVersion;
use ontograph_planner::Mark;

use super::schedule::{PastRun, Progress, Standing, Task, TaskReport, Vitals};
use crate::error::Error;

pub trait Observer: Sync {
    fn observe(&self, event: Event<'_>);
}

#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Another run holds the lease.
    Waiting {
        holder: &'a str,
    },
    Retrying {
        error: &'a Error,
        after: Duration,
    },
    /// The whole graph is built again, beside the one that readers see.
    Rebuilding {
        reason: &'a str,
    },
    /// A graph of an earlier built-in ontology is migrated, unasked.
    Migrating {
        from: SchemaVersion,
        to: SchemaVersion,
    },
    /// That migration has switched the views.
    Migrated {
        from: SchemaVersion,
        to: SchemaVersion,
    },
    /// A consumer has work, of which this many rows are done.
    Working {
        consumer: &'a str,
        done: u64,
        total: u64,
    },
    /// A step of a verification, of which this many types are done.
    Verifying {
        step: &'a str,
        done: u64,
        total: u64,
    },
    Finished {
        consumer: &'a str,
    },
    /// A scheduled run has learned of a move.
    Moved {
        namespace: i64,
        from: &'a str,
        to: &'a str,
    },
    Erasing(&'a Mark),
    /// That erasure is over, and its rows are indexed again.
    Lifted(&'a Mark),
    /// An erasure has been through this many tables.
    Sweeping {
        done: u64,
        total: u64,
    },
    /// A scheduler has begun to lead, and this is what earlier leaders have recorded.
    Resumed {
        /// Each task's last.
        successes: &'a [PastRun],
        progress: &'a [Progress],
    },
    /// Follows that, and each run.
    Vitals(&'a Vitals),
    /// A scheduler's role or obstacle has changed.
    Standing(&'a Standing),
    /// A scheduler starts a run.
    Starting(&'a Task),
    /// That run has ended.
    Ran(&'a TaskReport),
}

/// Ignores every event.
#[derive(Debug, Clone, Copy)]
pub struct Silent;

impl Observer for Silent {
    fn observe(&self, _: Event<'_>) {}
}
