//! What `system.tables` says about the tables of one database.

use ontograph_planner::emit::catalog;
use ontograph_planner::{Columns, DataType, LakeTable};
use serde::Deserialize;

use crate::client::{Client, Request};
use crate::error::Error;

#[derive(Debug, Clone, Deserialize)]
pub(super) struct TableInfo {
    pub name: String,
    pub uuid: String,
    /// A hash of its `CREATE` statement.
    pub definition: String,
    /// When that was last written.
    pub altered_at: i64,
    pub engine: String,
    engine_full: String,
    sorting_key: String,
    /// A view's query.
    pub query: String,
    /// A position, a name, a type, the expression of an `ALIAS`, and whether a default looks something up.
    columns: Vec<(u64, String, String, String, bool)>,
    /// It was made `AS` a table function that shows other ClickHouse tables.
    pub is_relay: bool,
    /// Its comment says that it stands for a PostgreSQL table.
    is_stand_in: bool,
    pub has_ttl: bool,
    /// Its own settings may let merges remove tombstones, or let it take lightweight updates.
    pub may_clean_up: bool,
    pub may_have_patches: bool,
    pub total_rows: Option<u64>,
    /// The database and the name of each materialized view that reads it.
    pub views: Vec<(String, String)>,
    /// If it is such a view with a `TO`, the database and the name of that table.
    pub target: (String, String),
    pub server_start: i64,
}

impl TableInfo {
    /// On a cluster, each table comes once for each shard, and without its columns.
    pub async fn list(
        client: &Client,
        cluster: Option<&str>,
        database: &str,
    ) -> Result<Vec<Self>, Error> {
        let query = Request::from(catalog::lake::tables(cluster)).param("database", database);
        client.fetch(query.param("to", catalog::lake::view_target())).await
    }

    /// Changes when the table is swapped or altered.
    pub fn identity(&self) -> String {
        format!("{} {}", self.uuid, self.definition)
    }

    pub fn shape(&self) -> LakeTable {
        let aliases = self.columns.iter().filter(|it| !it.3.is_empty());
        LakeTable {
            columns: columns(self.columns.iter().map(|(_, name, data_type, ..)| (name, data_type))),
            engine_full: self.engine_full.clone(),
            sorting_key: self.sorting_key.clone(),
            aliases: aliases.map(|(_, name, _, it, _)| (name.clone(), it.clone())).collect(),
            looked_up: self.columns.iter().filter(|it| it.4).map(|it| it.1.clone()).collect(),
            is_postgres: self.is_stand_in,
            ..LakeTable::default()
        }
    }
}

pub(super) fn columns<'a>(
    described: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Columns {
    described
        .into_iter()
        .map(|(name, data_type)| (name.clone(), DataType::parse(data_type)))
        .collect()
}

/// A row of the answer to `DESCRIBE`.
#[derive(Deserialize)]
pub(crate) struct Described {
    pub name: String,
    pub r#type: String,
}

impl Described {
    pub fn parse(self) -> (String, DataType) {
        (self.name, DataType::parse(&self.r#type))
    }
}
