//! Sends our statements with the settings that their meaning depends on, and counts their cost.

use std::sync::{Arc, Mutex, PoisonError};

use ontograph_planner::{DISTRIBUTED_SETTINGS, Ddl, Topology};
use ontograph_warehouse::{Statement, Summary, Warehouse};
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use crate::cluster::Survey;
use crate::{Cluster, Cost, Databases, Error};

pub(crate) const SPILL_BYTES: &str = "400000000";

/// A server's or a user's own defaults must not change what a statement does.
const SETTINGS: &[(&str, &str)] = &[
    ("allow_suspicious_low_cardinality_types", "1"),
    ("async_insert", "0"),
    ("do_not_merge_across_partitions_select_final", "0"),
    ("final", "0"),
    ("insert_deduplicate", "0"),
    ("insert_null_as_default", "1"),
    ("join_use_nulls", "0"),
    ("max_bytes_before_external_join", SPILL_BYTES),
    ("max_bytes_before_external_group_by", SPILL_BYTES),
    ("max_bytes_before_external_sort", SPILL_BYTES),
    ("max_bytes_ratio_before_external_group_by", "0"),
    ("max_bytes_ratio_before_external_sort", "0"),
    ("max_partitions_per_insert_block", "0"),
    // We write each row once, so looking for repeats in an insert only costs time.
    ("optimize_on_insert", "0"),
    ("prefer_column_name_to_alias", "0"),
    ("short_circuit_function_evaluation", "enable"),
    ("transform_null_in", "0"),
    ("use_query_cache", "0"),
    // The prefix that a query source is asked for: everything.
    ("param_traversal_path", ""),
];

#[derive(Debug, Clone)]
pub(crate) struct Client {
    warehouse: Warehouse,
    pub databases: Databases,
    pub topology: Topology,
    cluster: Option<Cluster>,
    survey: Arc<OnceCell<Survey>>,
    cost: Arc<Mutex<Cost>>,
}

impl Client {
    pub fn new(warehouse: Warehouse, databases: Databases) -> Self {
        let (topology, cluster, survey, cost) = Default::default();
        Self { warehouse, databases, topology, cluster, survey, cost }
    }

    pub fn on(self, cluster: Option<Cluster>) -> Self {
        let topology = cluster.as_ref().map(Cluster::topology).unwrap_or_default();
        Self { topology, cluster, ..self }
    }

    /// The same, connected to another server.
    pub fn through(&self, server: &Warehouse) -> Self {
        Self { warehouse: server.clone(), ..self.clone() }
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
        if ddl.sql.starts_with("DROP") {
            servers.reverse();
        }
        for server in servers {
            server.execute(dress(Statement::new(&ddl.sql))).await?;
        }
        Ok(())
    }

    pub fn cost(&self) -> Cost {
        *self.cost.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A statement that may hold an author's SQL, whose bare table names mean the lake's.
    pub fn over_lake(&self, sql: impl Into<String>) -> Statement {
        Statement::new(sql).database(&self.databases.lake)
    }

    /// Returns the rows written.
    pub async fn execute(&self, statement: impl Into<Statement>) -> Result<u64, Error> {
        let summary = self.warehouse.execute(self.prepare(statement)).await?;
        self.count(summary);
        Ok(summary.written_rows)
    }

    pub async fn fetch<T: DeserializeOwned>(
        &self,
        statement: impl Into<Statement>,
    ) -> Result<Vec<T>, Error> {
        let (rows, summary) = self.warehouse.fetch_with_summary(self.prepare(statement)).await?;
        self.count(summary);
        Ok(rows)
    }

    pub async fn upload(&self, statement: impl Into<Statement>, data: String) -> Result<(), Error> {
        let mut upload = self.warehouse.insert(self.prepare(statement));
        upload.send(data).await?;
        Ok(upload.finish().await?)
    }

    fn prepare(&self, statement: impl Into<Statement>) -> Statement {
        self.cost.lock().unwrap_or_else(PoisonError::into_inner).statements += 1;
        let of_topology = self.topology.settings();
        (SETTINGS.iter().chain(DISTRIBUTED_SETTINGS).chain(&of_topology))
            .fold(statement.into(), |statement, (name, value)| statement.setting(*name, value))
    }

    fn count(&self, summary: Summary) {
        let mut cost = self.cost.lock().unwrap_or_else(PoisonError::into_inner);
        cost.read_rows += summary.read_rows;
        cost.written_rows += summary.written_rows;
        cost.peak_memory = cost.peak_memory.max(summary.peak_memory);
    }
}
