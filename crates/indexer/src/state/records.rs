//! What we keep between runs. Each record is stored as JSON, so a field's name is part of the format.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::{Definition, Rules};
use serde::{Deserialize, Serialize};

use crate::cluster::Placement;
use crate::log::{BlockSet, Pending, Range};

/// The graph database as a whole.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// How many builds have been started.
    pub generations: u32,
    /// The schema version that the views show.
    pub published: Option<u32>,
    /// The one that they are being pointed at. Until that is done, some may show either.
    pub switching_to: Option<u32>,
    /// The one that a rollback returns to.
    pub previous: Option<u32>,
    pub was_rolled_back: bool,
    /// Only format 1 lists them, for want of a mark.
    #[serde(default, skip_serializing)]
    pub views: BTreeSet<String>,
    #[serde(default)]
    pub tenants: Tenants,
    /// When tombstones were last counted, and when those of every table were last removed.
    pub purge_checked_at: i64,
    pub purged_at: i64,
}

/// What tenants may see in the views.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tenants {
    /// Those in force.
    pub rules: Rules,
    /// Those that were in force before a rollback. No run goes beyond them unless it is told to.
    pub held: Option<Rules>,
    /// A digest of each set of rules that a run has come with.
    pub known: BTreeSet<String>,
}

/// One schema version.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    /// The build in the version's tables.
    pub current: Option<Generation>,
    /// One that is being filled beside it.
    pub next: Option<Generation>,
    /// While `next` replaces `current`: the UUID that each of the version's tables must come to have.
    pub switching: BTreeMap<String, String>,
    /// Tables that are on their way out, and may hold rows that others wrote. Each may be detached.
    #[serde(default)]
    pub leaving: BTreeSet<String>,
    #[serde(default)]
    pub link: Option<Link>,
}

/// The version with which another shares the rows that others write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Link {
    pub version: u32,
    /// No other link has had it.
    pub name: String,
    /// Of the tables as they were when rows last went from the version of this number.
    pub digests: BTreeMap<u32, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Generation {
    pub number: u32,
    /// Of the ontology that it is built from.
    pub fingerprint: String,
    /// The views' names of its node, edge and rollup tables.
    pub tables: BTreeSet<String>,
    /// The tables of its history of paths.
    pub history: BTreeSet<String>,
    /// Its ontology has a type or a variant without a source.
    pub has_foreign_rows: bool,
    /// The views' names of the tables that have detours.
    pub detoured: BTreeSet<String>,
    /// Some of those lead nowhere, so the views lack rows.
    pub withholds: bool,
    /// A power cut may have lost some of its rows.
    pub is_doubted: bool,
    /// The consumers that a migration did not clone, and so must verify.
    pub rebuilt: BTreeSet<String>,
    pub placement: Placement,
    /// The identity of each shard, in order.
    pub shards: Vec<String>,
    /// Its ontology came with the program, and a newer program may migrate it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_built_in: bool,
    /// Without it, its stored ontology has no parallel edges, as 0.1.0 read it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_parallel_edges: bool,
    /// Without it, it has the tables that format 1 gave its ontology, and the next run rebuilds it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_exact_values: bool,
}

/// A definition or a rollup of one generation, or a table of paths.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Consumer {
    /// The lake tables whose changes are copied into its log.
    pub sources: Vec<String>,
    pub structure: String,
    pub interpretation: String,
    /// Those of its `sources` that its expressions read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consulted: Vec<String>,
    /// Empty until a run of format 2 has seen it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub formulas: String,
    /// Its ledger may hold several current rows of one key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_siblings: bool,
    /// The blocks that it has read and the last snapshot does not list.
    #[serde(default, skip_serializing_if = "BlockSet::is_empty")]
    pub unlisted: BlockSet,
    /// The same where rows do not say their blocks: it may have read what came after the snapshot.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_ahead: bool,
    /// It has read back only as far as `--lookback` since it was last compared as a whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub owes_comparison: bool,
    /// For each property and mapping, the rows whose value does not fit it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unfit: BTreeMap<String, u64>,
    pub log: Pending,
    /// When the oldest entry in the log was made. Times are the server's, in milliseconds.
    pub pending_since: Option<i64>,
    /// The highest watermark that its source has shown.
    pub threshold: Option<i128>,
    /// When a source that shows no parts was last doubted as a whole.
    pub compared_at: i64,
    /// Whether it may have written anything.
    pub has_written: bool,
    /// The stamp of its last write, for those that read what it writes.
    pub changed: u64,
    /// It has taken in the paths, and the joined rows, that were written up to these stamps.
    pub paths_done: u64,
    pub joins_done: u64,
    /// A rollup has listed the cells of the nodes that were written up to this stamp.
    #[serde(default)]
    pub nodes_done: u64,
    /// Resolved, and perhaps not wholly applied.
    pub batches: Vec<Batch>,
    pub build: Option<Build>,
    pub last_run: Option<i64>,
    pub last_error: Option<String>,
}

impl Consumer {
    /// Its ledger is as format 1 wrote it. A whole comparison notes each row's block there.
    pub fn lacks_blocks(&self) -> bool {
        self.has_written && self.formulas.is_empty()
    }

    /// Whether the same lake rows may now yield other graph rows than it has written.
    pub fn is_outdated_by(&self, definition: &Definition) -> bool {
        self.interpretation != definition.interpretation
            || (!self.formulas.is_empty() && self.formulas != definition.formulas)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub id: u64,
    pub rewrites_edges: bool,
}

/// A first build under way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Build {
    /// The queue's job that holds the keys with several rows.
    pub contest: u64,
    /// A digest of what its contest and its bounds rest on.
    #[serde(default)]
    pub assumes: String,
    pub rows: u64,
    pub bounds: Vec<String>,
    /// How many cuts are wholly written.
    pub fed: usize,
    /// The stamp of the next cut, which may be partly written.
    pub feeding: Option<u64>,
}

/// A range that an operator marked, until a run copies it to its consumers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Invalidation {
    pub consumers: Vec<String>,
    pub range: Range,
    pub at: i64,
}
