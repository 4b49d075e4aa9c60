//! The names of the tables in the graph database.

use ontograph_ontology::{SchemaVersion, TableName};

use crate::sql;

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

/// The history of each namespace's paths. All builds share it.
pub const PATH_CHANGES: &str = "traversal_path_changes";
/// The same, for the ids of the other tables that `path_from` names.
pub const PATH_LOOKUPS: &str = "ontograph_path_lookups";
/// Keys that wait to be read again.
pub const QUEUE: &str = "ontograph_queue";

impl Layout {
    /// The table that a node type's or an edge table's view reads.
    pub fn published(&self, view: &TableName) -> String {
        format!("v{}_{view}", self.version)
    }

    /// The table that this build writes for that view.
    pub fn physical(&self, view: &TableName) -> String {
        if self.is_beside { self.own("next", view.as_str()) } else { self.published(view) }
    }

    /// What the names of this build's own tables start with.
    pub fn prefix(&self) -> String {
        format!("ontograph_{}_", self.generation)
    }

    pub fn own(&self, kind: &str, name: &str) -> String {
        format!("{}{kind}_{name}", self.prefix())
    }

    /// Quoted, and with its database.
    pub fn qualify(&self, table: impl AsRef<str>) -> String {
        sql::table(&self.database, table)
    }
}
