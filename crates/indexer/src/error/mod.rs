//! Every error that the indexer reports: why a call, or one consumer in it, failed.

mod access;
mod cluster;
mod postgres;

use std::fmt;

use ontograph_planner::Problem;
use ontograph_planner::names::STATE_TABLE;

pub use access::AccessError;
pub use cluster::ClusterError;
pub use postgres::PostgresError;

const UNKNOWN_TABLE: u32 = 60;
const ACCESS_DENIED: u32 = 497;

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Warehouse(#[from] ontograph_warehouse::Error),
    #[error("{0}; the next try builds in smaller blocks")]
    BlocksTooLarge(ontograph_warehouse::Error),

    #[error(
        "the keys {:?} and {:?} both hash to id {id}, and would share a node; \
         change or delete one, leave it out with `where`, or take the id from other columns",
        keys[0], keys[1]
    )]
    SharedId { id: i64, keys: [String; 2] },
    /// The ontology does not fit the lake.
    #[error(transparent)]
    Plan(Box<Problem>),
    #[error(
        "another run is writing this graph: {holder}; wait for it longer with --wait, or stop it"
    )]
    Busy { holder: String },
    #[error("another run took over the graph, so this one stopped writing")]
    LeaseLost,
    #[error(transparent)]
    LakeRepair(#[from] ontograph_planner::ReinsertProblem),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error(transparent)]
    Postgres(#[from] PostgresError),
    #[error("interrupted")]
    Interrupted,
    #[error("the ontology indexes nothing called `{name}`; {help}")]
    UnknownConsumer { name: String, help: String },
    #[error("{0}")]
    InvalidOptions(&'static str),
    #[error(
        "the watermark of `{table}` is {expected}, so --from and --to must be too; pick other consumers with --only"
    )]
    WindowType { table: String, expected: &'static str },
    #[error("it waits for `{0}`, which failed")]
    Needs(String),
    #[error(
        "it no longer fits its tables in the graph, and waits for a rebuild that could not finish"
    )]
    AwaitsRebuild,
    #[error("cannot be checked, since {0}; run `ontograph index`")]
    Unverifiable(&'static str),
    #[error(
        "there is no graph in `{database}` yet; run `ontograph index`, or check --graph-database"
    )]
    NoGraph { database: String },
    #[error(
        "the lake and the graph are both `{0}`; give the graph a database of its own with --graph-database"
    )]
    SameDatabase(String),
    #[error(
        "this graph's bookkeeping has format {found}, and this ontograph knows only up to {known}; upgrade ontograph"
    )]
    NewerFormat { found: usize, known: usize },
    #[error(
        "this ontology would store something else than the one that built schema version {version}: \
         {differences}; raise SCHEMA_VERSION and run `ontograph migrate`, or on a scratch graph run \
         `ontograph migrate --dev`"
    )]
    OtherOntology { version: u32, differences: String },
    #[error("the graph is at schema version {graph}, and this ontology at {ontology}; {}", if ontology > graph {
        "run `ontograph migrate`"
    } else {
        "use the newer ontology, or run `ontograph rollback`"
    })]
    OtherVersion { graph: u32, ontology: u32 },
    #[error(
        "schema version {version} of this graph was not built from the built-in ontology; name its own with \
         --ontology, or choose another --graph-database"
    )]
    OwnOntology { version: u32 },
    #[error(
        "ontograph needs {} in `{database}`, and did not make what is there; rename that, or change \
         `destination_table` or --graph-database. If it is ontograph's and its comment was edited, \
         start that with \"Made by ontograph as\" and its name again",
        names.iter().map(|name| format!("the name `{name}`")).collect::<Vec<_>>().join(" and ")
    )]
    NameTaken { database: String, names: Vec<String> },
    #[error(
        "`{table}` holds {rows} row(s) of `{name}` that others wrote, and that would be lost with it; copy what \
         you need, delete them there, and run this again"
    )]
    ForeignRows { table: String, name: String, rows: u64 },
    #[error(
        "`{table}` holds {rows} row(s) with a value in `{column}` that others wrote, and that would be lost with \
         it; copy what you need, drop or clear that column there, and run this again"
    )]
    ForeignColumn { table: String, column: String, rows: u64 },
    #[error(
        "`{table}` has {value:?} in `{column}`, which would change as {data_type}; update or delete \
         such rows there, and run this again"
    )]
    ForeignValue { table: String, column: String, value: String, data_type: String },
    #[error(
        "`{table}` has several rows with the key {key}, and the other sort key has room for one; \
         delete the rest there, and run this again"
    )]
    ForeignKey { table: String, key: String },
    #[error(
        "it is held, since this run would remove {removed} of its {rows} rows, which is more than `max_removed` \
         allows; wait until the lake has them again, or agree with `--accept-removals {consumer}`"
    )]
    Held { consumer: String, removed: u64, rows: u64 },
    #[error(
        "the lake has lost all tables of this domain, and the graph has rows from them; \
         wait until the lake has them again, or agree to lose those rows with `--accept-removals '{0}'`"
    )]
    DomainGone(String),
    #[error("`{0}` is not erased; `ontograph erase --list` shows what is")]
    NotErased(String),
    #[error(
        "there is no version to go back to: this graph has not been migrated, or its migration was finished"
    )]
    NoPreviousVersion,
    #[error(
        "cannot read `{name}` in {STATE_TABLE}: {reason}; restore that table, or drop it and run `ontograph index`"
    )]
    DamagedState { name: String, reason: String },
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Plan(Box::new(problem))
    }
}

impl Error {
    /// Whether the error may pass, so that trying again can help.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Warehouse(error) => error.is_transient(),
            Self::BlocksTooLarge(_) => true,
            _ => false,
        }
    }

    /// Whether a value in the rows that were read may have caused the error.
    pub(crate) fn may_come_from_a_row(&self) -> bool {
        matches!(self, Self::Warehouse(_))
            && !self.ends_the_run()
            && !self.is_transient()
            && !self.is_denied()
    }

    pub(crate) fn is_hold(&self) -> bool {
        matches!(self, Self::Held { .. })
    }

    /// Whether the user lacks a grant.
    pub(crate) fn is_denied(&self) -> bool {
        matches!(self, Self::Warehouse(error) if error.code() == Some(ACCESS_DENIED))
    }

    /// What the server says of a table that it lacks, without the names that it suggests.
    pub(crate) fn missing_table(&self) -> Option<String> {
        let Self::Warehouse(error) = self else { return None };
        let message = error.to_string();
        let said = message.split("Maybe you meant").next().unwrap_or_default();
        (error.code() == Some(UNKNOWN_TABLE)).then(|| said.to_owned())
    }

    /// Whether it stops the whole run, and not just one consumer.
    pub(crate) fn ends_the_run(&self) -> bool {
        match self {
            Self::Warehouse(error) => error.code().is_none(),
            Self::LeaseLost | Self::Interrupted | Self::Postgres(_) => true,
            _ => false,
        }
    }
}

/// A consumer that could not be brought up to date. The others were.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Failure {
    pub consumer: String,
    pub error: Error,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.consumer, self.error)
    }
}
