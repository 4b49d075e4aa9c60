//! What a definition was bound to. If any of it changes, the same lake rows may yield other graph rows.

use ontograph_ontology::{NodeName, TableName};

use super::ids::IdShape;
use crate::lake::DataType;

#[derive(Debug, Clone, Default)]
pub(crate) struct Assumptions {
    /// The source's columns that it reads, sorted by name.
    pub columns: Vec<(String, DataType)>,
    /// The key of each node type that it refers to.
    pub id_shapes: Vec<(NodeName, IdShape)>,
    /// The source's, as the server prints it.
    pub sorting_key: String,
    pub notes: Vec<Note>,
}

/// A decision about how rows are read that the columns' types do not show.
#[derive(Debug, Clone)]
pub(crate) enum Note {
    /// Which of a source's fallbacks is read. Two tables of one shape hold different rows.
    ChosenTable(TableName),
    /// A query does not see this table's tombstones.
    LiveRowsOf(TableName),
    /// The SQL of the `tenant_column`, whose rule can change without a migration.
    TenantGuard(String),
    /// The joined table's side of an `on` of several columns. 0.1.0 could hash them in another order.
    JoinOrder(String),
    /// The table has a column with members under this join's name. 0.1.0 read that column instead.
    JoinHidesColumn(String),
    /// An optional `join.column` that the lake lacks.
    AbsentJoinColumn(String),
    /// The replicator writes 0 for a NULL reference.
    ZeroIsNull,
    DeletedBySign,
    DeletedByText,
}
