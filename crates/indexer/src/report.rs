//! What a run did.

use crate::Failure;

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RunReport {
    /// The node types and relationships that were written to, in the ontology's order.
    pub written: Vec<Written>,
    pub warnings: Vec<String>,
    pub cost: Cost,
    pub(crate) failures: Vec<Failure>,
}

impl RunReport {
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Node,
    Edge,
    /// A table of the lake that was repaired.
    Lake,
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
