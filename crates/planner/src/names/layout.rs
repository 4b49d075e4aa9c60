//! The names of the tables in the graph database.

use ontograph_ontology::{SchemaVersion, TableName};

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

/// The view of the history of each namespace's paths.
pub const PATH_CHANGES: &str = "traversal_path_changes";
/// What has been [passed on](crate::emit::foreign::Passage) of the rows that others write.
pub const FOREIGN_ROWS: &str = "ontograph_foreign_rows";
/// Keys that wait to be read again.
pub const QUEUE: &str = "ontograph_queue";

const ASIDE: &str = "aside";
/// Starts the name of each [`fence`].
pub const FENCE: &str = "ontograph_fence_";

impl Layout {
    /// The table that a node type's or an edge table's view reads.
    pub fn published(&self, view: &TableName) -> String {
        format!("v{}_{view}", self.version)
    }

    /// The table that this build writes for that view.
    pub fn physical(&self, view: &TableName) -> String {
        if self.is_beside { self.own("next", view.as_str()) } else { self.published(view) }
    }

    /// Where one holder of the lease puts that table, or the one that it replaces. No statement of
    /// an earlier holder can name it.
    pub fn aside(&self, view: &str, epoch: u32) -> String {
        self.own(&format!("{ASIDE}{epoch}"), view)
    }

    /// What the names of this build's own tables start with.
    pub fn prefix(&self) -> String {
        format!("ontograph_{}_", self.generation)
    }

    pub fn own(&self, kind: &str, name: &str) -> String {
        format!("{}{kind}_{name}", self.prefix())
    }

    /// Quoted, and with its database.
    pub fn qualify(&self, table: impl AsRef<str>) -> sql::TableRef {
        sql::table(&self.database, table)
    }
}

/// The name of a view's table that no version shows at the moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Staged<'a> {
    pub generation: u32,
    pub view: &'a str,
}

impl<'a> Staged<'a> {
    pub fn parse(table: &'a str) -> Option<Self> {
        let (generation, rest) = table.strip_prefix("ontograph_")?.split_once('_')?;
        let (kind, view) = rest.split_once('_')?;
        let is_aside = kind.strip_prefix(ASIDE).is_some_and(|epoch| epoch.parse::<u32>().is_ok());
        (kind == "next" || is_aside).then_some(Self { generation: generation.parse().ok()?, view })
    }
}

/// What follows the version in a name such as `v3_gl_job`.
pub(crate) fn versioned_view(table: &str) -> Option<&str> {
    let (version, view) = table.strip_prefix('v')?.split_once('_')?;
    version.parse::<u32>().ok().map(|_| view)
}

/// The name of a table that a statement needs in order to drop another, or that is to replace
/// `replaced`. The next holder of the lease drops it first of all.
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
