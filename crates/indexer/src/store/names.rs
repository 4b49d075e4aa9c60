//! The names of our own tables, and the format that they are in.

/// Holds our records. Its comment holds the format of all our tables, so that the format is known
/// before anything is read or written.
pub(crate) const STATE_TABLE: &str = "ontograph_state";
/// Exists once access was applied, and says in its comment what is in effect. Every run lists the
/// graph's tables, so none needs a grant or a statement to find that out.
pub(crate) const ACCESS_TABLE: &str = "ontograph_access";
/// Lists the young parts in its comment, which the server syncs to disk at once.
pub(crate) const WRITES_TABLE: &str = "ontograph_writes";

pub(super) const CURRENT_FORMAT: usize = 2;
const FORMAT_PREFIX: &str = "ontograph format ";

/// The state table's comment, as a literal.
pub(super) fn format_comment() -> String {
    sql::text(format!("{FORMAT_PREFIX}{CURRENT_FORMAT}"))
}

/// The format in a state table's comment. `None` for a table that is not ours.
pub(super) fn format_of(comment: &str) -> Option<usize> {
    comment.strip_prefix(FORMAT_PREFIX)?.parse().ok()
}

/// The generation in a name such as `ontograph_3_ledger_Job`.
pub(crate) fn own_generation(table: &str) -> Option<u32> {
    table.strip_prefix("ontograph_")?.split_once('_')?.0.parse().ok()
}

/// What a lease is for. Each kind has its own tables, epochs and statement ids.
#[derive(Debug, Clone, Copy)]
pub(crate) enum LeaseKind {
    /// Writes the graph, for one run.
    Writer,
    /// Starts the scheduled runs.
    Scheduler,
}

impl LeaseKind {
    pub const ALL: [Self; 2] = [Self::Writer, Self::Scheduler];

    /// Of a table with the name of one of its leases.
    pub fn epoch_of(self, table: &str) -> Option<u32> {
        table.strip_prefix(self.prefix())?.parse().ok()
    }

    /// Of its tables' names, which end in the epoch.
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Writer => "ontograph_lease_",
            Self::Scheduler => "ontograph_scheduler_",
        }
    }

    /// Of its statements' ids. A statement replaces a running one that has the same.
    pub(super) fn statement_prefix(self) -> &'static str {
        match self {
            Self::Writer => "ontograph",
            Self::Scheduler => "ontograph-scheduler",
        }
    }
}
