//! The table that a definition's rows go to, besides its ledger and its edges.

use crate::schema::Table;

/// The table that gets one row for each applied row: a node type's, a join's or a directory.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub table: Table,
    /// Each of its columns, and the staged column that fills it.
    pub columns: Vec<(String, String)>,
    /// The staged columns that say where in the table a row is.
    pub place: Vec<String>,
    pub kind: TargetKind,
    /// Where a node's id is a hash: the id, and the text of the key that it stands for.
    pub hashed_id: Option<(String, String)>,
    /// Where its rows are derived from ledgers: whose, the preferred one first. Its own is among them.
    pub holders: Vec<Holder>,
}

/// A definition whose ledger has the id of each row's node as `_og_id`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Holder {
    pub name: String,
    /// That is also its key.
    pub is_keyed_by_id: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TargetKind {
    Nodes,
    /// The source's key is not the id, or there are other sources, so several rows can yield one node.
    SharedNodes,
    /// A join's current rows, sorted by what they are joined on.
    JoinCache,
    /// A [directory](crate::schema::directory), whose rows are chosen as those of shared nodes are.
    Directory,
}
