//! What the indexer tells its caller: a run's report here, events in [`observer`], and a
//! scheduler's reports in [`schedule`]. These are plain data.

mod observer;
mod schedule;

pub use observer::{Event, Observer, Silent};
pub(crate) use schedule::ERASED_ERROR;
pub use schedule::{
    Newest, Outcome, PastRun, PastVerification, Progress, Role, Standing, Task, TaskReport,
    Trouble, Vitals,
};

use std::collections::BTreeSet;

use ontograph_ontology::SchemaVersion;

use crate::error::{Error, Failure};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RunReport {
    /// The node types, relationships and rollups that were written to, in the ontology's order.
    pub written: Vec<Written>,
    pub warnings: Vec<String>,
    /// Of the whole graph as the run has left it.
    pub unfit: Vec<Unfit>,
    pub cost: Cost,
    /// The schema versions that were dropped.
    pub pruned: Vec<u32>,
    /// The source rows that were put under another path.
    pub(crate) moved: u64,
    pub(crate) lags: Vec<ConsumerLag>,
    pub(crate) failures: Vec<Failure>,
    /// What the views showed before the run, and after it.
    pub(crate) versions: (Option<SchemaVersion>, Option<SchemaVersion>),
    pub(crate) rebuilt: BTreeSet<String>,
    /// The earlier built-in version that the run refreshed, if a migration is now due.
    pub(crate) outdated: Option<SchemaVersion>,
    pub(crate) has_failed_to_migrate: bool,
    /// It has left a rebuild or a migration to another run.
    pub(crate) has_deferred_build: bool,
    pub(crate) vitals: Vitals,
}

impl RunReport {
    /// Adds the report of a run that followed this one.
    pub(crate) fn add(&mut self, later: Self) {
        for written in later.written {
            let is_same = |it: &&mut Written| (&it.name, it.kind) == (&written.name, written.kind);
            match self.written.iter_mut().find(is_same) {
                Some(sum) => {
                    sum.live += written.live;
                    sum.removed += written.removed;
                }
                None => self.written.push(written),
            }
        }
        let warnings: Vec<_> =
            later.warnings.into_iter().filter(|it| !self.warnings.contains(it)).collect();
        self.warnings.extend(warnings);
        (self.unfit, self.vitals) = (later.unfit, later.vitals);
        self.cost.add(later.cost);
        self.pruned.extend(later.pruned);
        self.failures.extend(later.failures);
    }

    /// Keeps what an `earlier` turn of the same run had to say, and this one would not find again.
    pub(crate) fn follow(&mut self, earlier: Self) {
        self.note(Problems { warnings: earlier.warnings, failures: Vec::new() });
        self.written.extend(earlier.written);
    }

    /// Unless this is empty, the graph is not wholly up to date.
    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.failures.iter()
    }

    /// Adds what a phase met. Only a consumer's first failure is kept.
    pub(crate) fn note(&mut self, problems: Problems) {
        for warning in problems.warnings {
            self.warnings.extend((!self.warnings.contains(&warning)).then_some(warning));
        }
        for failure in problems.failures {
            if self.failures.iter().all(|it| it.consumer != failure.consumer) {
                self.failures.push(failure);
            }
        }
    }

    pub(crate) fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    pub name: String,
    pub kind: Kind,
    /// New and changed rows.
    pub live: u64,
    /// Tombstones. A row that moved leaves one at its old path.
    pub removed: u64,
}

/// The current rows of a source whose value does not fit a property or a mapping. Each has NULL there
/// or no edge, or a value that is not quite its own.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unfit {
    pub consumer: String,
    /// `price`, `MEMBER_OF.level`, `owner_id as OWNED_BY` or `join offer`.
    pub name: String,
    pub rows: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    Node,
    Edge,
    Rollup,
    /// A table of the lake that was repaired.
    Lake,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Edge => "edge",
            Self::Rollup => "rollup",
            Self::Lake => "lake",
        }
    }
}

/// As the server counted it, bookkeeping included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    pub statements: u64,
    pub read_rows: u64,
    pub written_rows: u64,
    /// The most that any one statement used, in bytes.
    pub peak_memory: u64,
}

impl Cost {
    pub(crate) fn add(&mut self, other: Self) {
        self.statements += other.statements;
        self.read_rows += other.read_rows;
        self.written_rows += other.written_rows;
        self.peak_memory = self.peak_memory.max(other.peak_memory);
    }
}

/// What went wrong in a phase of a run without ending the run.
#[derive(Debug, Clone, Default)]
#[must_use]
pub(crate) struct Problems {
    pub failures: Vec<Failure>,
    pub warnings: Vec<String>,
}

impl Problems {
    pub fn add(&mut self, later: Self) {
        self.failures.extend(later.failures);
        self.warnings.extend(later.warnings);
    }

    pub fn fail(&mut self, consumer: &str, error: Error) {
        self.failures.push(Failure { consumer: consumer.to_owned(), error });
    }

    /// Records an error as this consumer's failure, unless it ends the whole run.
    pub fn isolate<T>(&mut self, consumer: &str, outcome: Result<T, Error>) -> Result<(), Error> {
        match outcome {
            Err(error) if error.ends_the_run() => return Err(error),
            Err(error) => self.fail(consumer, error),
            Ok(_) => {}
        }
        Ok(())
    }
}

/// The work that a run left undone for one consumer.
#[derive(Debug, Clone)]
pub(crate) struct ConsumerLag {
    pub consumer: String,
    pub ranges: usize,
    pub is_behind: bool,
    pub has_failed: bool,
    pub pending_since: Option<i64>,
    pub last_run: Option<i64>,
}
