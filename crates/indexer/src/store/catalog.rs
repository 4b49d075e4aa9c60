//! The tables of the graph database, which of them are ours, and the servers that hold them.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::Plan;
use ontograph_planner::names::mark;
use ontograph_warehouse::{BOOT_PREFIX, Statement};
use serde::{Deserialize, Serialize};

use super::names::{CURRENT_FORMAT, LeaseKind, STATE_TABLE, format_of};
use crate::client::Client;
use crate::error::Error;

#[derive(Debug, Clone, Default)]
pub(crate) struct GraphCatalog {
    /// The database's, or empty if there is no such database.
    pub engine: String,
    /// Our tables and views. Format 1 did not mark them, so until it is upgraded all count as ours.
    pub tables: BTreeMap<String, GraphTable>,
    /// The names of the tables and views that are not ours.
    pub taken: BTreeSet<String>,
    /// The server's time, in milliseconds.
    pub now: i64,
    pub server: Server,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct GraphTable {
    pub name: String,
    pub uuid: String,
    pub comment: String,
    pub is_view: bool,
    /// A view that reads with its owner's rights.
    pub is_open: bool,
}

impl GraphTable {
    /// What its comment holds besides the mark.
    pub fn note(&self) -> &str {
        mark::note(&self.name, &self.comment).unwrap_or_default()
    }

    fn is_ours(&self, has_marks: bool) -> bool {
        if LeaseKind::ALL.iter().any(|kind| kind.epoch_of(&self.name).is_some()) {
            return self.comment.contains("\"holder\":");
        }
        match self.name.as_str() {
            STATE_TABLE => format_of(&self.comment).is_some(),
            name => !has_marks || mark::note(name, &self.comment).is_some(),
        }
    }
}

impl GraphCatalog {
    pub async fn read(client: &Client) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Row {
            database_engine: String,
            tables: Vec<(String, String, String, bool, bool)>,
            now: i64,
            #[serde(flatten)]
            server: Server,
        }
        // Printing a `CREATE` is slow, so only those that name a definer are looked at.
        let query = format!(
            "WITH (
                SELECT groupArray(name) FROM system.tables WHERE database = {{database:String}} AND definer != ''
            ) AS owned, (
                SELECT groupArray(name) FROM system.tables
                WHERE database = {{database:String}} AND has(owned, name)
                    AND engine = 'View' AND match(create_table_query, ' SQL SECURITY DEFINER ')
            ) AS open
            SELECT
                ifNull((SELECT max(engine) FROM system.databases WHERE name = {{database:String}}), '') AS database_engine,
                groupArray((name, toString(uuid), comment, toBool(engine = 'View'), toBool(has(open, name)))) AS tables,
                toUnixTimestamp64Milli(now64(3)) AS now, {}
            FROM system.tables
            WHERE database = {{database:String}}",
            Server::COLUMNS
        );
        let rows =
            client.fetch(Statement::new(query).param("database", &client.databases.graph)).await?;
        let Some(Row { database_engine: engine, tables, now, server }) = rows.into_iter().next()
        else {
            return Ok(Self::default());
        };
        let is_first_format = |(name, _, comment, ..): &(String, String, String, _, _)| {
            name == STATE_TABLE && format_of(comment) == Some(1)
        };
        let has_marks = !tables.iter().any(is_first_format);
        let mut catalog = Self { engine, now, server, ..Self::default() };
        for (name, uuid, comment, is_view, is_open) in tables {
            let table = GraphTable { name: name.clone(), uuid, comment, is_view, is_open };
            match table.is_ours(has_marks) {
                true => drop(catalog.tables.insert(name, table)),
                false => drop(catalog.taken.insert(name)),
            }
        }
        Ok(catalog)
    }

    pub async fn taken_on_shards(client: &Client) -> Result<Vec<String>, Error> {
        // A `Replicated` database has the same tables everywhere.
        let cluster = client.topology.shards().filter(|_| !client.topology.has_keeper_tables());
        let Some(cluster) = cluster else { return Ok(Vec::new()) };
        let query = format!(
            "SELECT name, '' AS uuid, comment, false AS is_view, false AS is_open \
             FROM cluster({}, system.tables) WHERE database = {}",
            sql::text(cluster),
            sql::text(&client.databases.graph),
        );
        let tables: Vec<GraphTable> = client.fetch(query).await?;
        Ok(tables.into_iter().filter(|it| !it.is_ours(true)).map(|it| it.name).collect())
    }

    pub fn exists(&self) -> bool {
        !self.engine.is_empty()
    }

    /// Whether its DDL reaches the replicas through a log in Keeper.
    pub fn has_replicated_ddl(&self) -> bool {
        self.engine == "Replicated"
    }

    pub fn has_history(&self, plan: &Plan) -> bool {
        self.has(&plan.history.paths) && self.has(&plan.history.lookups)
    }

    /// Whether we have a table or a view of this name.
    pub fn has(&self, table: &str) -> bool {
        self.tables.contains_key(table)
    }
}

/// Fails if any of these names is among the `taken` ones.
pub(crate) fn require_free(
    client: &Client,
    taken: &BTreeSet<String>,
    names: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<(), Error> {
    let names = names.into_iter().filter_map(|name| taken.get(name.as_ref()).cloned());
    match Vec::from_iter(names.collect::<BTreeSet<_>>()) {
        names if names.is_empty() => Ok(()),
        names => Err(Error::NameTaken { database: client.databases.graph.clone(), names }),
    }
}

/// Whether the graph is to be [upgraded](super::upgrade::upgrade_format) before it is written. A newer format is refused.
pub(crate) fn has_old_format(graph: &GraphCatalog) -> Result<bool, Error> {
    match graph.tables.get(STATE_TABLE).and_then(|table| format_of(&table.comment)) {
        Some(found) if found > CURRENT_FORMAT => {
            Err(Error::NewerFormat { found, known: CURRENT_FORMAT })
        }
        found => Ok(found.is_some_and(|found| found < CURRENT_FORMAT)),
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Server {
    /// In milliseconds, by its own clock. It wavers by up to a second.
    pub started: i64,
    pub display_name: String,
}

impl Server {
    pub const COLUMNS: &str = "toUnixTimestamp64Milli(now64(3)) - toInt64(uptime()) * 1000 AS started, displayName() AS display_name";

    /// Only the embedded engine can tell that its machine has stayed up.
    pub fn shares_boot_with(&self, other: &Self) -> bool {
        self.display_name.starts_with(BOOT_PREFIX) && self.display_name == other.display_name
    }
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Shard {
    /// Stays with the shard's rows, whatever its address and its place in the cluster.
    pub identity: String,
    #[serde(flatten)]
    pub server: Server,
}

impl Shard {
    /// Those that have the graph's database, in the cluster's order. Without shards there are none.
    pub async fn all(client: &Client) -> Result<Vec<Self>, Error> {
        let Some(cluster) = client.topology.shards() else { return Ok(Vec::new()) };
        // Any replica may answer, and all of a shard have its macro. `ON CLUSTER` gives a database
        // one UUID everywhere, and the embedded engine has none of its own.
        let identity = match client.topology.has_keeper_tables() {
            true => "getMacro('shard')",
            false => "concat(toString(serverUUID()), ' ', toString(uuid))",
        };
        let query = format!(
            "SELECT identity, started, display_name FROM cluster({}, view(\
             SELECT {identity} AS identity, {} FROM system.databases WHERE name = {})) ORDER BY _shard_num",
            sql::text(cluster),
            Server::COLUMNS,
            sql::text(&client.databases.graph),
        );
        client.fetch(query).await
    }
}

pub(crate) fn identities(shards: &[Shard]) -> Vec<String> {
    shards.iter().map(|shard| shard.identity.clone()).collect()
}
