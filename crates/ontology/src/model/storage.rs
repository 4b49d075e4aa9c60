//! How an author tunes the graph's tables. What it does not say is derived by the planner.

use crate::{ColumnName, Expression, Located, TableName};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EdgeTable {
    /// The name of its view.
    pub name: TableName,
    /// `None` leaves the order to the planner.
    pub sort_key: Option<Vec<ColumnName>>,
    /// `columns` of the table and of its `storage`, together.
    pub storage: Storage,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Storage {
    pub primary_key: Option<Vec<ColumnName>>,
    pub columns: Vec<StorageColumn>,
    pub indexes: Vec<SkipIndex>,
    pub projections: Vec<Projection>,
    pub index_granularity: Option<u32>,
    /// Leaves the deleted column out of the engine's arguments.
    pub version_only_engine: bool,
    pub partition_by: Option<Located<Expression>>,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StorageColumn {
    /// Without backticks.
    pub name: Located<ColumnName>,
    /// A ClickHouse type.
    pub data_type: Option<String>,
    pub default: Option<Expression>,
    /// Such as `Delta(8)` and `ZSTD(1)`.
    pub codecs: Vec<String>,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SkipIndex {
    pub name: String,
    pub column: ColumnName,
    /// Such as `bloom_filter(0.01)`.
    pub index_type: String,
    pub granularity: u32,
}

#[derive(Debug, Clone)]
pub enum Projection {
    Reorder { name: String, order_by: Vec<ColumnName> },
    Aggregate { name: String, select: Vec<Expression>, group_by: Vec<Expression> },
}
