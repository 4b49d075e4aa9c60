//! The names of one build's tables.

use std::fmt;

use ontograph_ontology::{SchemaVersion, TableName};

const PREFIX: &str = "ontograph_";
const SHARD: &str = "shard_";
const SCRATCH: &str = "verify_";

/// One build of the graph. A rebuild or a migration fills another beside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    pub database: String,
    pub version: SchemaVersion,
    /// Counts builds, across versions. Our own tables carry it in their names.
    pub generation: u32,
    /// Its node and edge tables wait under other names, until they replace the version's.
    pub is_beside: bool,
}

/// The kinds of a build's own tables. Each is named `ontograph_<generation>_<kind>_<name>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Own {
    /// A view's table, while it is filled beside the version's.
    Next,
    /// A view's table during an exchange. The name has the lease's epoch, so no statement of an
    /// earlier holder can refer to it.
    Aside(u32),
    /// The local table on each shard behind a view's `Distributed` table.
    Rows,
    Claims,
    Ledger,
    Stage,
    JoinCache,
    Directory,
    /// A rollup's invalid cells.
    Invalid,
    Detours,
    Feed,
    FeedView(usize),
}

impl fmt::Display for Own {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Aside(epoch) => return write!(formatter, "aside{epoch}"),
            Self::FeedView(number) => return write!(formatter, "feed{number}"),
            Self::Next => "next",
            Self::Rows => "rows",
            Self::Claims => "claims",
            Self::Ledger => "ledger",
            Self::Stage => "stage",
            // The word that graphs have always stored for it.
            Self::JoinCache => "fold",
            Self::Directory => "by",
            Self::Invalid => "invalid",
            Self::Detours => "detours",
            Self::Feed => "feed",
        })
    }
}

impl Own {
    fn parse(word: &str) -> Option<Self> {
        use Own::*;
        let number = word.trim_start_matches(char::is_alphabetic);
        let numbered = [number.parse().map(Aside), number.parse().map(FeedView)];
        let plain =
            [Next, Rows, Claims, Ledger, Stage, JoinCache, Directory, Invalid, Detours, Feed];
        plain.into_iter().chain(numbered.into_iter().flatten()).find(|it| it.to_string() == word)
    }
}

impl Layout {
    /// The table that a view reads whenever this version is the published one.
    pub fn published(&self, view: &TableName) -> String {
        format!("v{}_{view}", self.version)
    }

    /// The table that this build writes for that view. It differs only during a rebuild.
    pub fn physical(&self, view: &TableName) -> String {
        if self.is_beside { self.own(Own::Next, view.as_str()) } else { self.published(view) }
    }

    pub fn own(&self, kind: Own, name: &str) -> String {
        OwnName { generation: self.generation, is_shard: false, kind, name }.to_string()
    }

    /// The local table on each shard behind that one.
    pub(crate) fn shard(&self, kind: Own, name: &str) -> String {
        OwnName { generation: self.generation, is_shard: true, kind, name }.to_string()
    }

    /// Quoted, and with its database.
    pub fn qualify(&self, table: impl AsRef<str>) -> sql::TableRef {
        sql::table(&self.database, table)
    }
}

/// The name of one of a build's own tables, taken apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OwnName<'a> {
    pub generation: u32,
    pub is_shard: bool,
    pub kind: Own,
    /// Of a view or a consumer.
    pub name: &'a str,
}

impl<'a> OwnName<'a> {
    pub fn parse(table: &'a str) -> Option<Self> {
        let (generation, rest) = split_generation(table)?;
        let part = rest.strip_prefix(SHARD);
        let (kind, name) = part.unwrap_or(rest).split_once('_')?;
        let own = Self { generation, is_shard: part.is_some(), kind: Own::parse(kind)?, name };
        (own.to_string() == table).then_some(own)
    }

    /// Only for a view's table that waits for an exchange, or has just been replaced by one.
    pub fn parse_unpublished(table: &'a str) -> Option<Self> {
        Self::parse(table).filter(|it| !it.is_shard && matches!(it.kind, Own::Next | Own::Aside(_)))
    }
}

impl fmt::Display for OwnName<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { generation, is_shard, kind, name } = self;
        let shard = if *is_shard { SHARD } else { "" };
        write!(formatter, "{PREFIX}{generation}_{shard}{kind}_{name}")
    }
}

/// The generation in the name of a build's own table, or of a scratch table.
pub fn own_generation(table: &str) -> Option<u32> {
    split_generation(table).map(|(generation, _)| generation)
}

fn split_generation(table: &str) -> Option<(u32, &str)> {
    let (generation, rest) = table.strip_prefix(PREFIX)?.split_once('_')?;
    Some((generation.parse().ok()?, rest))
}

/// Starts the names of a verification's scratch tables.
pub(crate) fn scratch_prefix(generation: u32, epoch: u32) -> String {
    format!("{PREFIX}{generation}_{SCRATCH}{epoch}_")
}

/// The epoch of the verification that a table belongs to, if it is a scratch table.
pub fn scratch_epoch(table: &str) -> Option<u32> {
    split_generation(table)?.1.strip_prefix(SCRATCH)?.split_once('_')?.0.parse().ok()
}

/// What follows the version in a name such as `v3_gl_job`.
pub(crate) fn versioned_view(table: &str) -> Option<&str> {
    let (version, view) = table.strip_prefix('v')?.split_once('_')?;
    version.parse::<u32>().ok().map(|_| view)
}
