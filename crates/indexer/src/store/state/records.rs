//! What we keep between runs. Each record is stored as JSON, so a field's name is part of the format.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::{Clock, Definition, RecordTranslation, Rules};
use serde::{Deserialize, Serialize};

use super::Generation;
use crate::error::Error;
use crate::lake::{BlockSet, Pending, Range, Snapshots};
use crate::report::{PastVerification, Unfit};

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
    /// The version that the last rollback left, until a migration takes it up again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rolled_back_from: Option<u32>,
    /// Only format 1 lists its views here, since it did not mark them.
    #[serde(default, skip_serializing)]
    pub views: BTreeSet<String>,
    #[serde(default)]
    pub tenants: Tenants,
    /// When tombstones were last counted, and when those of every table were last removed.
    pub purge_checked_at: i64,
    pub purged_at: i64,
    /// What is left to do of an erasure. Any run goes on with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub erasing: Option<Erasing>,
    /// Its marks, until the table of erasures has them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub marks_to_list: Vec<String>,
    /// The tables that it is done with, so that one which fails does not cost a merge of all in each run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub purged_tables: BTreeSet<String>,
    /// A consumer with a tenant column has yet to be compared with the lake.
    #[serde(default, skip_serializing_if = "is_default")]
    pub erasure_awaits_sources: bool,
    /// The errors of the scheduled runs before this time are erased, since they could quote a row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub errors_erased_at: i64,
    /// When namespaces that had left the enrolment were last erased.
    #[serde(default, skip_serializing_if = "is_default")]
    pub leavers_erased_at: i64,
    /// None of them had come back by this stamp.
    #[serde(default, skip_serializing_if = "is_default")]
    pub leavers_checked: u64,
    /// A scheduler has logged the moves up to this stamp.
    #[serde(default, skip_serializing_if = "is_default")]
    pub moves_logged: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pending_moves: u64,
    /// The last one of all that readers see.
    #[serde(default, skip_serializing_if = "is_default")]
    pub verification: Option<PastVerification>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Erasing {
    /// The rows are to get tombstones.
    Hiding,
    /// They have those, and are still on disk.
    Purging,
}

/// A build whose consumers' records are left to a *builder*. Other runs log no change for it, so it keeps
/// the snapshots from which its logs go on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Loan {
    /// Of the builder's lease. `None` once that is over.
    pub epoch: Option<u32>,
    pub sources: Snapshots,
    /// What operators have marked meanwhile, by consumer.
    pub marked: BTreeMap<String, Pending>,
}

/// What tenants may see in the views.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tenants {
    /// The rules in force.
    pub rules: Rules,
    /// The rules from before a rollback. No run is looser than these without `--loosen-rules`.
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

impl Version {
    pub fn builds_mut(&mut self) -> impl Iterator<Item = &mut Generation> {
        self.current.iter_mut().chain(&mut self.next)
    }
}

/// The version with which another shares the rows that others write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Link {
    pub version: u32,
    /// Unique among all links, past and present.
    pub name: String,
    /// For each version at an end: a digest of its parts when its rows were last copied.
    pub digests: BTreeMap<u32, String>,
}

/// The record of one consumer. There are four kinds: a *definition* or a *rollup* of one generation,
/// and, under [`super::SHARED`], a *path table* or a table of a *lake repair*. Each field says which kinds use
/// it. An enrolment counts as a path table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Consumer {
    /// All but rollups: the lake tables whose changes are copied into its log.
    pub sources: Vec<String>,
    /// Definitions: a digest of its key and tables. If that changes, the graph is rebuilt.
    pub structure: String,
    /// All but rollups: a digest of how it reads its source. If that changes, it reads every row again.
    pub interpretation: String,
    /// Definitions: those of its `sources` that its expressions read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consulted: Vec<String>,
    /// Definitions: its plan's `formulas`. Empty until a run of format 2 has seen it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub formulas: String,
    /// Definitions: its ledger may hold several current rows of one key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_siblings: bool,
    /// Definitions: the blocks that it has read and that the last snapshot does not list.
    #[serde(default, skip_serializing_if = "BlockSet::is_empty")]
    pub unlisted: BlockSet,
    /// Definitions: it may have read rows newer than the snapshot, from a table whose blocks it cannot
    /// see.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_ahead: bool,
    /// Definitions: `--lookback` has skipped rows since the last whole comparison.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub owes_comparison: bool,
    /// Definitions: for each property and mapping, how many rows have a value that does not fit.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unfit: BTreeMap<String, u64>,
    /// All: the changes that it has not applied yet.
    pub log: Pending,
    /// All: when the oldest entry in the log was made. Times are the server's, in milliseconds.
    pub pending_since: Option<i64>,
    /// Definitions: the highest watermark that its source has shown.
    pub threshold: Option<i128>,
    /// Definitions: what its watermark counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub clock: Option<Clock>,
    /// Definitions: where its threshold is a time that had not come, the newest one that had.
    #[serde(default, skip_serializing_if = "is_default")]
    pub newest_past: Option<i128>,
    /// Definitions: it has no fewer rows in the graph. Only `max_removed` keeps this up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rows_at_least: u64,
    /// Definitions and enrolments: its last error was that `max_removed` held it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_held: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub erased: ErasedRows,
    /// Definitions: when a whole comparison was last logged for a source that shows no parts.
    pub compared_at: i64,
    /// Definitions: whether it may have written anything.
    pub has_written: bool,
    /// Definitions and path tables: the stamp of its last write, for the consumers that depend on it.
    pub changed: u64,
    /// All but path tables: it has applied the paths that were recorded up to this stamp.
    pub paths_done: u64,
    /// Definitions: it has applied the changes of its join caches and directories up to this stamp.
    pub joins_done: u64,
    /// Rollups: it has marked as invalid the cells of the nodes written up to this stamp.
    #[serde(default)]
    pub nodes_done: u64,
    /// Rollups: it has aggregated all cells that were marked as invalid up to this stamp.
    #[serde(default)]
    pub cells_done: u64,
    /// Definitions: the batches that are staged, and perhaps only partly applied.
    pub batches: Vec<Batch>,
    /// Definitions: its first build, while that is under way.
    pub build: Option<Build>,
    /// All but path tables.
    pub last_run: Option<i64>,
    /// All: why its last refresh failed, if it did.
    pub last_error: Option<String>,
}

/// What a definition knows of the erased rows, which its ledger lacks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ErasedRows {
    /// An erasure has taken some out, and no refresh has yet mended what depended on them.
    pub need_mending: bool,
    /// The expression for a row's tenant, by which it has left rows out.
    pub column: Option<String>,
    /// None that it has read has a higher version. `None` if that is not known.
    pub newest_version: Option<i128>,
    /// Some key has both an erased copy and another.
    pub have_split_keys: bool,
}

impl Consumer {
    pub fn note_outcome<T>(&mut self, outcome: &Result<T, Error>) {
        let error = outcome.as_ref().err();
        (self.last_error, self.is_held) =
            (error.map(ToString::to_string), error.is_some_and(Error::is_hold));
    }

    /// Its ledger is as format 1 wrote it. A whole comparison notes each row's block there.
    pub fn lacks_blocks(&self) -> bool {
        self.has_written && self.formulas.is_empty()
    }

    /// Whether the same lake rows may now yield other graph rows than it has written.
    pub fn is_outdated_by(&self, definition: &Definition) -> bool {
        self.interpretation != definition.interpretation
            || (!self.formulas.is_empty() && self.formulas != definition.formulas)
    }

    /// Makes it the record of the same rows under new names.
    pub fn translate(&mut self, to: &RecordTranslation) {
        let translate = |word: &mut String, words: &BTreeMap<String, String>| {
            words.get(word).inspect(|new| word.clone_from(new));
        };
        for digest in [&mut self.structure, &mut self.interpretation, &mut self.formulas] {
            translate(digest, &to.digests);
        }
        let counts = std::mem::take(&mut self.unfit).into_iter();
        self.unfit = counts
            .map(|(name, rows)| (to.unfit.get(&name).cloned().unwrap_or(name), rows))
            .collect();
    }

    pub fn unfit_values(&self, consumer: &str) -> Vec<Unfit> {
        let counts = self.unfit.iter();
        counts
            .map(|(name, &rows)| Unfit { consumer: consumer.into(), name: name.clone(), rows })
            .collect()
    }

    pub fn clear_log(&mut self) {
        (self.log, self.pending_since) = (Pending::default(), None);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub id: u64,
    pub rewrites_edges: bool,
    /// It holds no lake rows, so its nodes are copied within the graph.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_move: bool,
}

/// A first build under way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Build {
    /// The queue's job that holds the keys with several rows.
    #[serde(rename = "contest")]
    pub duplicate_keys_job: u64,
    /// A digest of the plan and the table that the job and the bounds were made for.
    #[serde(default)]
    pub assumes: String,
    pub rows: u64,
    pub bounds: Vec<String>,
    /// How many key ranges are wholly written.
    pub fed: usize,
    /// The stamp of the next key range, which may be partly written.
    pub feeding: Option<u64>,
    /// How often the size of its blocks was halved, to fit in the server's memory.
    #[serde(default)]
    pub halvings: u8,
}

/// A range that an operator marked, until a run copies it to its consumers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Invalidation {
    pub consumers: Vec<String>,
    pub range: Range,
    pub at: i64,
}
