//! What `system.tables` says about the tables of one database.

use ontograph_planner::{Columns, DataType, LakeTable};
use ontograph_warehouse::Statement;
use serde::Deserialize;

use crate::client::Client;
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

/// A pattern for a materialized view's `CREATE`. Groups 3 and 4 are the table that it fills.
pub(super) fn view_target() -> String {
    let name = r"(`(?:[^`\\]|\\.)*`|\w+)";
    format!(r"^CREATE MATERIALIZED VIEW {name}\.{name} TO {name}\.{name}")
}

/// `system.tables` of this server, or of one replica in each shard of a cluster.
pub(super) fn system_tables(cluster: Option<&str>) -> String {
    cluster
        .map_or("system.tables".into(), |it| format!("cluster({}, system.tables)", sql::text(it)))
}

impl TableInfo {
    /// On a cluster, each table comes once for each shard, and without its columns.
    pub async fn list(
        client: &Client,
        cluster: Option<&str>,
        database: &str,
    ) -> Result<Vec<Self>, Error> {
        let (columns, described) = match cluster {
            Some(_) => ("[]", ""),
            None => (
                "described.listed",
                "INNER JOIN (
                    SELECT table, arraySort(groupArray(
                        (position, name, type, if(default_kind = 'ALIAS', default_expression, ''),
                            toBool(match(default_expression, '(dict[A-Z]|joinGet)[A-Za-z0-9]*[(]'))))) AS listed
                    FROM system.columns
                    WHERE database = {database:String} AND default_kind != 'EPHEMERAL'
                    GROUP BY table
                ) AS described ON name = described.table",
            ),
        };
        let query = format!(
            "WITH extractGroups(if(engine = 'MaterializedView', create_table_query, ''), {{to:String}}) AS filled
            SELECT
                name, uuid, engine, engine_full, sorting_key, as_select AS query, {columns} AS columns,
                arrayZip(dependencies_database, dependencies_table) AS views,
                (filled[3], filled[4]) AS target,
                hex(sipHash64(create_table_query)) AS definition,
                toInt64(metadata_modification_time) AS altered_at,
                toBool(match(create_table_query, ' TTL ')) AS has_ttl,
                toBool(match(engine_full, 'merge_with_cleanup|clean_deleted_rows')) AS may_clean_up,
                toBool(match(engine_full, 'enable_block_offset_column')) AS may_have_patches,
                toBool(match(if(engine_full = '', create_table_query, ''), '[)] AS (merge|remote|cluster)[A-Za-z]*[(]')) AS is_relay,
                total_rows,
                toInt64(now()) - uptime() AS server_start
            FROM {} {described}
            WHERE database = {{database:String}}",
            system_tables(cluster),
        );
        client
            .fetch(Statement::new(query).param("database", database).param("to", view_target()))
            .await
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
