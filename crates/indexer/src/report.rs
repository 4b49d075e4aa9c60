//! What a run did.

use std::collections::BTreeSet;

use ontograph_ontology::SchemaVersion;
use ontograph_planner::Plan;

use crate::Failure;
use crate::schedule::Backlog;
use crate::state::{Consumer, State};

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
    pub(crate) backlogs: Vec<Backlog>,
    pub(crate) failures: Vec<Failure>,
    /// What the views showed before the run, and after it.
    pub(crate) versions: (Option<SchemaVersion>, Option<SchemaVersion>),
    pub(crate) rebuilt: BTreeSet<String>,
    /// The built-in version that it refreshed, if that is now to be migrated.
    pub(crate) outdated: Option<SchemaVersion>,
    pub(crate) has_failed_to_upgrade: bool,
}

impl RunReport {
    /// Takes in a run that followed this one.
    pub(crate) fn add(&mut self, later: Self) {
        for written in later.written {
            match self
                .written
                .iter_mut()
                .find(|it| (&it.name, it.kind) == (&written.name, written.kind))
            {
                Some(sum) => {
                    (sum.live, sum.removed) =
                        (sum.live + written.live, sum.removed + written.removed)
                }
                None => self.written.push(written),
            }
        }
        let warnings: Vec<_> =
            later.warnings.into_iter().filter(|it| !self.warnings.contains(it)).collect();
        self.warnings.extend(warnings);
        self.unfit = later.unfit;
        self.cost.add(later.cost);
        self.pruned.extend(later.pruned);
        self.failures.extend(later.failures);
    }

    /// Unless this is empty, the graph is not wholly up to date.
    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.failures.iter()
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

impl Unfit {
    pub(crate) fn of(consumer: &str, record: &Consumer) -> Vec<Self> {
        let counts = record.unfit.iter();
        counts
            .map(|(name, &rows)| Self { consumer: consumer.into(), name: name.clone(), rows })
            .collect()
    }

    pub(crate) fn all(plan: &Plan, state: &State) -> Vec<Self> {
        let names = plan.definitions.iter().map(|it| &it.name);
        let record = |name: &String| state.consumers.get(&(plan.layout.generation, name.clone()));
        names.filter_map(|name| Some(Self::of(name, record(name)?))).flatten().collect()
    }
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
    /// Of the hungriest statement, in bytes.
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
