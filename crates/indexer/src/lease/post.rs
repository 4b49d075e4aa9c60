//! What a lease is for. Each post has tables, epochs and statement ids of its own.

#[derive(Debug, Clone, Copy)]
pub(crate) enum Post {
    /// Writes the graph, for one run.
    Writer,
    /// Starts the scheduled runs.
    Scheduler,
}

impl Post {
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
