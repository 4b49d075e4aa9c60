//! What a verification found.

use serde::Deserialize;

use crate::error::Failure;
use crate::report::{Cost, Kind};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Verification {
    /// The types that were compared, in the ontology's order. Edges of a relationship that the
    /// ontology does not know are listed under the name of their edge table.
    pub types: Vec<Verified>,
    /// What could not be checked. The types that it fills are not in `types`.
    pub failures: Vec<Failure>,
    pub warnings: Vec<String>,
    pub cost: Cost,
}

impl Verification {
    /// Everything was checked, and nothing differs but what is not indexed yet.
    pub fn is_clean(&self) -> bool {
        self.failures.is_empty() && self.differences() == 0 && self.collisions() == 0
    }

    /// The missing, extra and differing rows of all types.
    pub fn differences(&self) -> u64 {
        self.types.iter().map(|it| it.missing + it.extra + it.differing).sum()
    }

    /// The rows that the next `index` will bring up to date.
    pub fn not_indexed(&self) -> u64 {
        self.types.iter().map(|it| it.not_indexed).sum()
    }

    pub fn collisions(&self) -> u64 {
        self.types.iter().map(|it| it.collisions).sum()
    }
}

/// A node type, a relationship or a rollup.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    pub name: String,
    pub kind: Kind,
    /// Its live rows in the graph.
    pub rows: u64,
    pub missing: u64,
    /// Rows that the lake does not yield, and nodes that the graph holds twice.
    pub extra: u64,
    pub differing: u64,
    /// Missing, extra or differing only because the lake has changed. Not counted above.
    pub not_indexed: u64,
    /// Edges of which an end is not in the graph. They are allowed.
    pub dangling: u64,
    /// Ids that several keys hash to.
    pub collisions: u64,
    /// A few of the missing, extra and differing rows and of the collisions, for a person to read.
    pub examples: Vec<String>,
}

impl Verified {
    pub(super) fn new(name: String, kind: Kind) -> Self {
        Self {
            name,
            kind,
            rows: 0,
            missing: 0,
            extra: 0,
            differing: 0,
            not_indexed: 0,
            dangling: 0,
            collisions: 0,
            examples: Vec::new(),
        }
    }

    /// Adds the findings for its parallel edges. A fault mostly shows in both views, and counts once.
    pub(super) fn add_parallel(&mut self, each: &Self) {
        if each.missing + each.extra + each.differing > self.missing + self.extra + self.differing {
            (self.missing, self.extra, self.differing) = (each.missing, each.extra, each.differing);
            self.examples.clone_from(&each.examples);
        }
        self.not_indexed = self.not_indexed.max(each.not_indexed);
        (self.rows, self.dangling) = (each.rows, each.dangling);
    }

    pub(super) fn note(&mut self, state: RowState, total: u64, examples: Vec<String>) {
        let (count, word) = match state {
            RowState::Missing => (&mut self.missing, "missing"),
            RowState::Extra => (&mut self.extra, "extra"),
            RowState::Differing => (&mut self.differing, "differing"),
            RowState::Pending => return self.not_indexed = total,
        };
        *count = total;
        self.examples.extend(examples.iter().map(|example| format!("{word}: {example}")));
    }
}

/// How a row of the graph compares with the lake.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum RowState {
    Missing,
    Extra,
    Differing,
    Pending,
}
