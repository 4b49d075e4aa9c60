//! Sends our statements with the settings that their meaning depends on, and counts their cost.

pub(crate) mod settings;

use std::sync::{Arc, Mutex, PoisonError};

use ontograph_planner::{Ddl, FENCE, Topology};
use ontograph_warehouse::{Statement, Summary, Warehouse};
use serde::de::DeserializeOwned;
use sql::LakeUse;
use tokio::sync::OnceCell;

use crate::cluster::Survey;
use crate::{Cluster, Cost, Databases, Error};

#[derive(Debug, Clone)]
pub(crate) struct Client {
    warehouse: Warehouse,
    pub databases: Databases,
    pub topology: Topology,
    /// Whether the graph's tables have replicas. On Cloud they do, whatever the topology says.
    pub is_replicated: bool,
    /// The names that a new graph needs. If one is taken, not even a lease is made.
    pub first_names: Arc<[String]>,
    cluster: Option<Cluster>,
    survey: Arc<OnceCell<Survey>>,
    cost: Arc<Mutex<Cost>>,
}

impl Client {
    pub fn new(warehouse: Warehouse, databases: Databases) -> Self {
        let (topology, first_names, cluster, survey, cost) = Default::default();
        Self {
            warehouse,
            databases,
            topology,
            is_replicated: false,
            first_names,
            cluster,
            survey,
            cost,
        }
    }

    pub fn on(self, cluster: Option<Cluster>) -> Self {
        let topology = cluster.as_ref().map(Cluster::topology).unwrap_or_default();
        Self { is_replicated: topology.is_replicated(), topology, cluster, ..self }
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

    /// The cluster is asked once.
    pub async fn survey(&self) -> Result<&Survey, Error> {
        let ask = async || match &self.cluster {
            Some(cluster) => cluster.survey(self).await,
            None => Ok(Survey::default()),
        };
        self.survey.get_or_try_init(ask).await
    }

    /// A run learns of a shard's tables from those of its own server. So they come first and go last.
    pub async fn define(
        &self,
        ddl: Ddl,
        dress: impl Fn(Statement) -> Statement,
    ) -> Result<(), Error> {
        let mut servers = vec![self.clone()];
        if ddl.is_for_each_shard {
            servers.extend(self.survey().await?.others.iter().map(|it| self.through(it)));
        }
        if ddl.sql.starts_with("DROP") || ddl.sql.starts_with("EXCHANGE") {
            servers.reverse();
        }
        let waiting = ddl.rewrites_rows.then(|| settings::for_rewriting(&self.topology));
        let statement = Statement::new(&ddl.sql).settings(waiting.unwrap_or_default());
        for server in servers {
            match server.execute(dress(statement.clone())).await {
                Err(error)
                    if ddl.may_lack_table
                        && error.missing_table().is_some_and(|it| !it.contains(FENCE)) => {}
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }

    pub fn cost(&self) -> Cost {
        *self.cost.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A query of the lake.
    pub fn over_lake(&self, sql: impl Into<String>) -> Statement {
        self.statement(sql, LakeUse::Reads)
    }

    /// It may hold an author's SQL, whose bare table names mean the lake's.
    pub fn statement(&self, sql: impl Into<String>, lake_use: LakeUse) -> Statement {
        // The prefix that a query source is asked for: everything.
        let statement =
            Statement::new(sql).database(&self.databases.lake).param("traversal_path", "");
        match lake_use {
            LakeUse::None => statement,
            LakeUse::Reads => statement.setting(settings::SEQUENTIAL, 0),
            LakeUse::Writes => {
                statement.setting(settings::SEQUENTIAL, 0).setting(settings::QUORUM, 0)
            }
        }
    }

    /// Returns the rows written. A request's future is large, and on the heap it swells no caller's.
    pub async fn execute(&self, statement: impl Into<Statement>) -> Result<u64, Error> {
        let summary = Box::pin(self.warehouse.execute(self.prepare(statement))).await?;
        self.count(summary);
        Ok(summary.written_rows)
    }

    pub async fn fetch<T: DeserializeOwned>(
        &self,
        statement: impl Into<Statement>,
    ) -> Result<Vec<T>, Error> {
        let (rows, summary) =
            Box::pin(self.warehouse.fetch_with_summary(self.prepare(statement))).await?;
        self.count(summary);
        Ok(rows)
    }

    pub async fn upload(&self, statement: impl Into<Statement>, data: String) -> Result<(), Error> {
        Ok(Box::pin(self.warehouse.insert(self.prepare(statement), data.as_bytes())).await?)
    }

    fn prepare(&self, statement: impl Into<Statement>) -> Statement {
        self.cost.lock().unwrap_or_else(PoisonError::into_inner).statements += 1;
        statement.into().defaults(settings::for_each_statement(&self.topology, self.is_replicated))
    }

    fn count(&self, summary: Summary) {
        let mut cost = self.cost.lock().unwrap_or_else(PoisonError::into_inner);
        cost.read_rows += summary.read_rows;
        cost.written_rows += summary.written_rows;
        cost.peak_memory = cost.peak_memory.max(summary.peak_memory);
    }
}
