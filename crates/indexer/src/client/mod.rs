//! The connection. It sends each statement with the [`settings`] that its meaning depends on,
//! counts the cost, and knows the [`cluster`].

mod cluster;
mod request;
pub(crate) mod settings;

pub(crate) use cluster::ShardLayout;
pub use cluster::{Cluster, Replication};
pub(crate) use request::Request;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use ontograph_planner::names::FENCE;
use ontograph_planner::{Ddl, Topology};
use ontograph_warehouse::{Postgres, Statement, Summary, Warehouse};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sql::{LakeUse, Node, Select};
use tokio::sync::OnceCell;

use crate::error::Error;
use crate::report::Cost;
use cluster::ClusterInfo;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Databases {
    pub lake: String,
    pub graph: String,
}

impl Databases {
    /// Binds a query's `{lake}` and `{graph}`.
    pub(crate) fn bind(&self, query: Select) -> Request {
        Request::from(query).param("lake", &self.lake).param("graph", &self.graph)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.lake == self.graph {
            return Err(Error::SameDatabase(self.graph.clone()));
        }
        Ok(())
    }
}

/// The answer to a query that selects one count, as `rows`.
#[derive(Deserialize)]
pub(crate) struct RowCount {
    pub rows: u64,
}

#[derive(Debug, Clone)]
pub(crate) struct Client {
    warehouse: Warehouse,
    pub databases: Databases,
    /// The database that the lake shows, if it holds no rows of its own.
    pub postgres: Option<Arc<Postgres>>,
    pub topology: Topology,
    /// Whether the graph's tables have replicas. On Cloud they do, whatever the topology says.
    pub is_replicated: bool,
    /// The names that a new graph needs. If one is taken, the run creates nothing, not even a lease.
    pub first_names: Arc<[String]>,
    cluster: Option<Cluster>,
    cluster_info: Arc<OnceCell<ClusterInfo>>,
    cost: Arc<Mutex<Cost>>,
}

impl Client {
    pub fn new(warehouse: Warehouse, databases: Databases) -> Self {
        let (topology, is_replicated, first_names, cluster, cluster_info, cost) =
            Default::default();
        Self {
            warehouse,
            databases,
            postgres: None,
            topology,
            is_replicated,
            first_names,
            cluster,
            cluster_info,
            cost,
        }
    }

    pub fn on(self, cluster: Option<Cluster>) -> Self {
        let topology = cluster.as_ref().map(Cluster::topology).unwrap_or_default();
        Self { is_replicated: topology.is_replicated(), topology, cluster, ..self }
    }

    pub fn reading(self, postgres: Option<Postgres>) -> Self {
        Self { postgres: postgres.map(Arc::new), ..self }
    }

    pub fn needing(self, names: Vec<String>) -> Self {
        Self { first_names: names.into(), ..self }
    }

    /// The same, connected to another server.
    pub fn through(&self, server: &Warehouse) -> Self {
        Self { warehouse: server.clone(), ..self.clone() }
    }

    pub fn warehouse(&self) -> &Warehouse {
        &self.warehouse
    }

    /// The cluster's shards, which are read once and then cached.
    pub async fn cluster_info(&self) -> Result<&ClusterInfo, Error> {
        let ask = async || match &self.cluster {
            Some(cluster) => cluster.describe(self).await,
            None => Ok(ClusterInfo::default()),
        };
        self.cluster_info.get_or_try_init(ask).await
    }

    /// Fails unless a build with this layout is on the shards that the client is set for.
    pub async fn require_layout(&self, built: &ShardLayout, is_rebuild: bool) -> Result<(), Error> {
        Ok(built.require_same(&self.cluster_info().await?.shard_layout, is_rebuild)?)
    }

    /// Sends DDL to each server that needs it. A run learns of a shard's tables from those on its own
    /// server, so these are created first and dropped last.
    pub async fn define(&self, ddl: Ddl, adjust: impl Fn(Request) -> Request) -> Result<(), Error> {
        let mut servers = vec![self.clone()];
        if ddl.is_for_each_shard {
            servers.extend(self.cluster_info().await?.others.iter().map(|it| self.through(it)));
        }
        if ddl.is_sent_in_reverse {
            servers.reverse();
        }
        let waiting = ddl.rewrites_rows.then(|| settings::for_rewriting(&self.topology));
        let statement = Request::from(ddl.command).settings(waiting.unwrap_or_default());
        for server in servers {
            match server.execute(adjust(statement.clone())).await {
                Err(error)
                    if ddl.may_lack_table
                        && error.missing_table().is_some_and(|it| !it.contains(FENCE)) => {}
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }

    pub fn no_graph(&self) -> Error {
        Error::NoGraph { database: self.databases.graph.clone() }
    }

    pub fn cost(&self) -> Cost {
        *self.cost.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A query of the lake.
    pub fn over_lake(&self, query: impl Node) -> Request {
        self.statement(query, LakeUse::Reads)
    }

    /// It may hold an author's SQL, whose bare table names mean the lake's.
    pub fn statement(&self, node: impl Node, lake_use: LakeUse) -> Request {
        // The prefix that a query source is asked for: everything.
        let statement =
            Request::from(node).database(&self.databases.lake).param("traversal_path", "");
        match lake_use {
            LakeUse::None => statement,
            LakeUse::Reads => statement.setting(settings::SEQUENTIAL, 0),
            LakeUse::Writes => {
                statement.setting(settings::SEQUENTIAL, 0).setting(settings::QUORUM, 0)
            }
        }
    }

    /// Returns the rows written. A request's future is large, and on the heap it swells no caller's.
    pub async fn execute(&self, statement: impl Into<Request>) -> Result<u64, Error> {
        let summary = Box::pin(self.warehouse.execute(self.prepare(statement))).await?;
        self.count(summary);
        Ok(summary.written_rows)
    }

    pub async fn fetch<T: DeserializeOwned>(
        &self,
        statement: impl Into<Request>,
    ) -> Result<Vec<T>, Error> {
        let (rows, summary) =
            Box::pin(self.warehouse.fetch_with_summary(self.prepare(statement))).await?;
        self.count(summary);
        Ok(rows)
    }

    /// The values of a query that has one column.
    pub async fn fetch_column<T: DeserializeOwned>(
        &self,
        query: impl Into<Request>,
    ) -> Result<Vec<T>, Error> {
        let rows: Vec<BTreeMap<String, T>> = self.fetch(query).await?;
        Ok(rows.into_iter().flat_map(BTreeMap::into_values).collect())
    }

    pub async fn upload(&self, statement: impl Into<Request>, data: String) -> Result<(), Error> {
        Ok(Box::pin(self.warehouse.insert(self.prepare(statement), data.as_bytes())).await?)
    }

    fn prepare(&self, statement: impl Into<Request>) -> Statement {
        self.cost.lock().unwrap_or_else(PoisonError::into_inner).statements += 1;
        Statement::from(statement.into())
            .defaults(settings::for_each_statement(&self.topology, self.is_replicated))
    }

    fn count(&self, summary: Summary) {
        let mut cost = self.cost.lock().unwrap_or_else(PoisonError::into_inner);
        cost.read_rows += summary.read_rows;
        cost.written_rows += summary.written_rows;
        cost.peak_memory = cost.peak_memory.max(summary.peak_memory);
    }
}
