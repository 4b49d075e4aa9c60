//! How a definition reads the tables that its *auxiliaries* write: join caches and directories.

use ontograph_ontology::{ColumnName, Located, NodeName};

/// References that go `by` a property, and so are searched for in a directory.
#[derive(Debug, Clone)]
pub(crate) struct Search {
    pub node: NodeName,
    pub property: Located<ColumnName>,
    /// The directory's name.
    pub directory: String,
    /// The definitions that fill it.
    pub fillers: Vec<String>,
    /// The output with the entry to search for, or NULL. With `many`, an array of entries.
    pub sought: String,
    pub many: bool,
    /// The output with the ids that were found. Its SQL only holds their place.
    pub found: String,
}

/// A join, as its node reads it.
#[derive(Debug, Clone)]
pub(crate) struct Joined {
    pub name: String,
    /// The node's `where`, its path or its `path_from` reads it.
    pub decides_rows: bool,
    /// It decides a row's path or tenant.
    pub places_rows: bool,
    /// Nothing but `path_from` reads it, so a row that is stored with an owner does not depend on it.
    pub only_finds_paths: bool,
    /// The join's own definition. `None` if its table is optional and missing.
    pub definition: Option<String>,
    /// Our side of `on`, as an id.
    pub on: String,
    /// The output that holds it.
    pub on_column: String,
    /// Each column as the node's SQL names it, and as the join cache does if the lake has it.
    pub columns: Vec<(String, Option<String>)>,
    pub many: bool,
    /// Its cache also holds rows whose side of `on` does not fit, which join no node.
    pub has_unfit_rows: bool,
}
