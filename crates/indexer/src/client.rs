//! Sends our statements with the settings that their meaning depends on, and counts their cost.

use std::sync::{Arc, Mutex, PoisonError};

use ontograph_warehouse::{Statement, Summary, Warehouse};
use serde::de::DeserializeOwned;

use crate::{Cost, Databases, Error};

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
    cost: Arc<Mutex<Cost>>,
}

impl Client {
    pub fn new(warehouse: Warehouse, databases: Databases) -> Self {
        Self { warehouse, databases, cost: Arc::default() }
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
        SETTINGS
            .iter()
            .fold(statement.into(), |statement, (name, value)| statement.setting(*name, value))
    }

    fn count(&self, summary: Summary) {
        let mut cost = self.cost.lock().unwrap_or_else(PoisonError::into_inner);
        cost.read_rows += summary.read_rows;
        cost.written_rows += summary.written_rows;
        cost.peak_memory = cost.peak_memory.max(summary.peak_memory);
    }
}
