//! The tables of the graph database, which of them are ours, and the servers that hold them.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::Plan;
use ontograph_planner::emit::catalog;
use ontograph_planner::names::{LeaseKind, STATE_TABLE, mark};
use ontograph_warehouse::BOOT_PREFIX;
use serde::{Deserialize, Serialize};

use crate::client::{Client, Request};
use crate::error::Error;

const CURRENT_FORMAT: usize = 2;
const FORMAT_PREFIX: &str = "ontograph format ";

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
        let query = Request::from(catalog::graph::tables());
        let rows = client.fetch(query.param("database", &client.databases.graph)).await?;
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
        let query = catalog::graph::tables_on_shards(cluster, &client.databases.graph);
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

/// The state table's comment.
pub(super) fn format_comment() -> String {
    format!("{FORMAT_PREFIX}{CURRENT_FORMAT}")
}

/// The format in a state table's comment. `None` for a table that is not ours.
fn format_of(comment: &str) -> Option<usize> {
    comment.strip_prefix(FORMAT_PREFIX)?.parse().ok()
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
        let query = catalog::graph::shards(&client.topology, &client.databases.graph);
        let Some(query) = query else { return Ok(Vec::new()) };
        client.fetch(query).await
    }
}

pub(crate) fn identities(shards: &[Shard]) -> Vec<String> {
    shards.iter().map(|shard| shard.identity.clone()).collect()
}
