//! What a scheduler reports. The public `schedule` module exports these.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, SystemTime};

use ontograph_ontology::SchemaVersion;
use serde::{Deserialize, Serialize};

use super::{Unfit, Written};
use crate::error::{Error, Failure};

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    Refresh,
    Repair,
    Rollup(String),
    Verify,
    Cleanup,
    /// A rebuild or a migration that a refresh has found due. It runs beside the other tasks.
    Build,
}

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refresh => formatter.write_str("refresh"),
            Self::Repair => formatter.write_str("repair"),
            Self::Rollup(name) => write!(formatter, "rollup/{name}"),
            Self::Verify => formatter.write_str("verify"),
            Self::Cleanup => formatter.write_str("cleanup"),
            Self::Build => formatter.write_str("build"),
        }
    }
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TaskReport {
    pub run: PastRun,
    pub written: Vec<Written>,
    /// The source rows that were put under another path.
    pub moved: u64,
    /// The consumers that failed anew. Those that still back off are not listed again.
    pub failures: Vec<Failure>,
    pub warnings: Vec<String>,
    /// Empty after a verification, and after a run that broke off.
    pub progress: Vec<Progress>,
    /// Of the whole graph, wherever `progress` is not empty.
    pub unfit: Vec<Unfit>,
}

/// What stands in place of an error that could quote an erased row.
pub(crate) const ERASED_ERROR: &str = "(the message was removed by an erasure)";

/// What the graph's records say of its health, whichever run or instance wrote them.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Vitals {
    /// The one that readers see.
    pub version: Option<SchemaVersion>,
    /// Of each source that has a watermark and has had rows.
    pub watermarks: BTreeMap<String, Newest>,
    /// The namespaces whose move some consumer has not applied.
    pub pending_moves: u64,
    pub verification: Option<PastVerification>,
    /// The consumers whose last refresh did not succeed.
    pub troubles: BTreeMap<String, Trouble>,
    /// When an erasure last removed the errors of past runs, in milliseconds.
    pub(crate) errors_erased_at: i64,
}

/// A source's newest watermark.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Newest {
    /// In seconds since 1970.
    Time(f64),
    Number(f64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Failing,
    /// By `max_removed`.
    Held,
}

/// It is stored as JSON, so a field's name is part of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PastVerification {
    /// By the server's clock, in milliseconds.
    pub at: i64,
    /// The missing, extra and differing rows.
    pub differences: u64,
}

/// It is stored as JSON, so a field's name is part of the format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PastRun {
    pub task: String,
    pub started: SystemTime,
    pub duration: Duration,
    pub outcome: Outcome,
    /// New and changed rows.
    pub written: u64,
    /// Tombstones.
    pub removed: u64,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    Succeeded,
    /// The run or one of its consumers did, or a verification found something.
    Failed,
    /// A transient error ended it, and it is run again soon.
    Aborted,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Aborted => "aborted",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    pub consumer: String,
    /// It has all that the lake held at this time.
    pub current_as_of: SystemTime,
    pub pending_ranges: usize,
    /// How long after that time its next refresh is due.
    pub interval: Duration,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Standing {
    pub role: Role,
    /// Why it cannot keep the graph up to date. A consumer that fails is no such reason.
    pub obstacle: Option<Error>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Role {
    /// It does not lead, and knows of no one who does.
    #[default]
    Candidate,
    Leader,
    Standby {
        leader: String,
    },
}
