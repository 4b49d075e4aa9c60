//! The name of every table in the graph database, made and parsed in one place.
//!
//! | Tables | Are named in |
//! |---|---|
//! | those that all builds share, the leases and the fences | this file |
//! | one build's, such as `v3_gl_job` and `ontograph_7_ledger_Job` | [`layout`] |
//!
//! Graphs hold these names, so a change needs a new stored format. A [`mark`] says that a table is ours.

pub mod layout;
pub mod mark;

/// Holds our records. Its comment holds the format of all our tables, so that the format is known
/// before anything is read or written.
pub const STATE_TABLE: &str = "ontograph_state";
/// Exists once access was applied, and says in its comment what is in effect. Every run lists the
/// graph's tables, so none needs a grant or a statement to find that out.
pub const ACCESS_TABLE: &str = "ontograph_access";
/// Holds one row while a row policy is tried on it.
pub const TRIAL_TABLE: &str = "ontograph_access_trial";
/// Lists the young parts in its comment, which the server syncs to disk at once.
pub const WRITES_TABLE: &str = "ontograph_writes";
/// What has been [passed on](crate::emit::foreign::ForeignCopy) of the rows that others write.
pub const FOREIGN_ROWS: &str = "ontograph_foreign_rows";
/// Lists what was erased, and exists only while anything is. It is no record of the state, which an
/// operator may drop.
pub const ERASURES: &str = "ontograph_erasures";
/// Keys that wait to be read again.
pub const QUEUE: &str = "ontograph_queue";
/// The view of the history of each namespace's paths.
pub const PATH_CHANGES: &str = "traversal_path_changes";
/// The two tables of the one history that format 1 had.
pub const FIRST_HISTORY: [&str; 2] = [PATH_CHANGES, "ontograph_path_lookups"];
/// The upgrade gives these names to a history that no build uses, so that the next run drops it.
pub const UNUSED_HISTORY: [&str; 2] = ["ontograph_paths_unused", "ontograph_lookups_unused"];
/// Starts the name of each [`fence`].
pub const FENCE: &str = "ontograph_fence_";

const PATHS: &str = "ontograph_paths_";
const LOOKUPS: &str = "ontograph_lookups_";
const REPAIR: &str = "ontograph_repair_";

/// A pattern for the tables, besides the queue, whose parts a run drops when it is done with them.
pub(crate) fn short_lived() -> String {
    format!("^ontograph_([0-9]+_{}|repair|foreign)_", layout::Own::Stage)
}

/// The two tables of a history, from the digests of what they are recorded from.
pub(crate) fn history(hierarchy: &str, change_table: &str, lookups: &str) -> [String; 2] {
    [format!("{PATHS}{hierarchy}_{change_table}"), format!("{LOOKUPS}{lookups}")]
}

pub fn is_history(table: &str) -> bool {
    table.starts_with(PATHS) || table.starts_with(LOOKUPS)
}

/// The name of a history's table of paths, without the digest of its change table.
pub(crate) fn hierarchy_of(paths: &str) -> Option<&str> {
    paths.rsplit_once('_').map(|(head, _)| head)
}

/// A table that stages rows for the repair of the lake's `table`.
pub(crate) fn repair(role: &str, table: &str) -> String {
    format!("{REPAIR}{role}_{table}")
}

/// What follows the common start of the names of a lake repair's tables.
pub fn repair_of(table: &str) -> Option<&str> {
    table.strip_prefix(REPAIR)
}

/// A guard table that a `DROP` or an `EXCHANGE` lists first. The next holder of the lease drops it, so
/// a late statement fails. With `replaced`, it is also the table that will take that one's place.
pub fn fence(stamp: u64, replaced: Option<&str>) -> String {
    format!("{FENCE}{stamp}{}", replaced.map(|name| format!("_{name}")).unwrap_or_default())
}

/// What [`fence`] made this name from.
pub fn fenced_name(table: &str) -> Option<(u64, Option<&str>)> {
    let rest = table.strip_prefix(FENCE)?;
    let (stamp, replaced) =
        rest.split_once('_').map_or((rest, None), |(it, name)| (it, Some(name)));
    Some((stamp.parse().ok()?, replaced))
}

/// What a lease is for. Each kind has its own tables, epochs and statement ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeaseKind {
    /// Writes the graph, for one run.
    Writer,
    /// Starts the scheduled runs.
    Scheduler,
    /// Fills a build that readers do not see, while other runs write the one that they do.
    Builder,
}

impl LeaseKind {
    pub const ALL: [Self; 3] = [Self::Writer, Self::Scheduler, Self::Builder];

    pub fn table(self, epoch: u32) -> String {
        format!("{}{epoch}", self.prefix())
    }

    /// Of a table with the name of one of its leases.
    pub fn epoch_of(self, table: &str) -> Option<u32> {
        table.strip_prefix(self.prefix())?.parse().ok()
    }

    /// Of its tables' names.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Writer => "ontograph_lease_",
            Self::Scheduler => "ontograph_scheduler_",
            Self::Builder => "ontograph_builder_",
        }
    }
}
