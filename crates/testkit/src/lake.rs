//! The steps that change a scenario's lake.

use ontograph_warehouse::{Statement, Warehouse};
use serde::Deserialize;

use crate::{
    Cause,
    failure::unknown,
    json::{self, Row},
};

/// What happens to the lake's parts while a scenario runs. The graph must not depend on it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Merges {
    /// Only a `merge` step merges, so every copy of a row stays in the lake.
    #[default]
    Stopped,
    /// Every table is merged after every step.
    BetweenSteps,
}

pub(crate) struct Lake<'a> {
    pub warehouse: &'a Warehouse,
    pub database: &'a str,
    pub merges: Merges,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Lake<'_> {
    pub async fn run(&self, script: &str) -> Result<(), Cause> {
        let mut are_stopped = false;
        for statement in sql::lexer::statements(script) {
            let verb = statement.split_whitespace().next().unwrap_or_default().to_uppercase();
            match verb.as_str() {
                // With merges stopped, a mutation would wait forever.
                "ALTER" | "DELETE" | "UPDATE" | "OPTIMIZE" => {
                    self.switch_merges("START", &self.tables().await?).await?;
                }
                "INSERT" if !are_stopped => {
                    self.switch_merges("STOP", &self.tables().await?).await?
                }
                _ => {}
            }
            are_stopped = verb == "INSERT";
            self.warehouse.execute(self.statement(statement).setting("mutations_sync", 2)).await?;
        }
        if !are_stopped {
            self.switch_merges("STOP", &self.tables().await?).await?;
        }
        Ok(())
    }

    pub async fn insert(&self, table: &str, rows: &[Row]) -> Result<(), Cause> {
        let statement = self
            .statement(format!("INSERT INTO {} FORMAT JSONEachRow", sql::name(table)))
            .setting("input_format_skip_unknown_fields", 0)
            .setting("input_format_null_as_default", 0)
            .setting("date_time_input_format", "best_effort");
        let lines =
            rows.iter().map(|row| json::object(row.iter().map(|(key, it)| (key.as_str(), it))));
        let lines = lines.collect::<Vec<_>>().join("\n");
        Ok(self.warehouse.insert(statement, lines.as_bytes()).await?)
    }

    pub async fn merge(&self, tables: &[String]) -> Result<(), Cause> {
        if tables == ["all"] {
            return self.merge_all().await;
        }
        let known = self.tables().await?;
        if let Some(table) = tables.iter().find(|table| !known.contains(table)) {
            return Err(unknown("MergeTree table", table, known.iter().map(String::as_str)));
        }
        self.optimize(tables).await
    }

    pub async fn merge_all(&self) -> Result<(), Cause> {
        let unmerged = "SELECT DISTINCT table AS name FROM system.parts \
                        WHERE database = currentDatabase() AND active \
                        GROUP BY table, partition_id HAVING count() > 1 OR min(level) = 0";
        self.optimize(&self.names(unmerged).await?).await
    }

    async fn optimize(&self, tables: &[String]) -> Result<(), Cause> {
        self.switch_merges("START", tables).await?;
        for table in tables {
            let optimize = format!("OPTIMIZE TABLE {} FINAL", sql::name(table));
            self.warehouse.execute(self.statement(optimize)).await?;
        }
        self.switch_merges("STOP", tables).await
    }

    async fn switch_merges(&self, switch: &str, tables: &[String]) -> Result<(), Cause> {
        for table in tables.iter().filter(|_| self.merges == Merges::Stopped) {
            let table = sql::table(self.database, table);
            self.warehouse.execute(format!("SYSTEM {switch} MERGES {table}")).await?;
        }
        Ok(())
    }

    async fn tables(&self) -> Result<Vec<String>, Cause> {
        let tables = "SELECT name FROM system.tables \
                      WHERE database = currentDatabase() AND endsWith(engine, 'MergeTree')";
        self.names(tables).await
    }

    async fn names(&self, query: &str) -> Result<Vec<String>, Cause> {
        let rows: Vec<Named> = self.warehouse.fetch(self.statement(query)).await?;
        Ok(rows.into_iter().map(|row| row.name).collect())
    }

    /// Rows land at once and as written, also when they repeat or replace each other.
    pub fn statement(&self, sql: impl Into<String>) -> Statement {
        Statement::new(sql)
            .database(self.database)
            .setting("async_insert", 0)
            .setting("insert_deduplicate", 0)
            .setting("optimize_on_insert", 0)
    }
}
