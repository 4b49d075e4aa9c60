//! The tables of the graph database.

use std::collections::BTreeMap;

use ontograph_warehouse::Statement;
use serde::Deserialize;

use crate::Error;
use crate::client::Client;

#[derive(Debug, Clone, Default)]
pub(crate) struct GraphCatalog {
    /// The database's, or empty if there is no such database.
    pub engine: String,
    pub tables: BTreeMap<String, GraphTable>,
    /// The server's time, in milliseconds.
    pub now: i64,
}

#[derive(Debug, Clone)]
pub(crate) struct GraphTable {
    pub uuid: String,
    pub comment: String,
}

impl GraphCatalog {
    pub async fn read(client: &Client) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Row {
            database_engine: String,
            tables: Vec<(String, String, String)>,
            now: i64,
        }
        let query = "
            SELECT
                ifNull((SELECT max(engine) FROM system.databases WHERE name = {database:String}), '') AS database_engine,
                groupArray((name, toString(uuid), comment)) AS tables,
                toUnixTimestamp64Milli(now64(3)) AS now
            FROM system.tables
            WHERE database = {database:String}";
        let rows =
            client.fetch(Statement::new(query).param("database", &client.databases.graph)).await?;
        let Some(Row { database_engine: engine, tables, now }) = rows.into_iter().next() else {
            return Ok(Self::default());
        };
        let tables =
            tables.into_iter().map(|(name, uuid, comment)| (name, GraphTable { uuid, comment }));
        Ok(Self { engine, tables: tables.collect(), now })
    }

    pub fn exists(&self) -> bool {
        !self.engine.is_empty()
    }

    /// Whether its DDL reaches the replicas through a log in Keeper.
    pub fn has_replicated_ddl(&self) -> bool {
        self.engine == "Replicated"
    }

    pub fn has(&self, table: &str) -> bool {
        self.tables.contains_key(table)
    }
}
