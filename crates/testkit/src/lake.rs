//! The steps that change a scenario's lake.

use std::path::Path;

use ontograph_loader::{GivenRow, Inserter, RowProblem};
use ontograph_ontology::Located;
use ontograph_warehouse::{Statement, Warehouse};
use serde::Deserialize;

use crate::{
    Cause, Failure,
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

/// Unlike `SYSTEM STOP MERGES` it outlasts a restart, and `OPTIMIZE … FINAL` ignores it.
const NO_MERGES: &str = "max_bytes_to_merge_at_max_space_in_pool = 0";

pub(crate) struct Lake {
    pub warehouse: Warehouse,
    pub database: String,
    merges: Merges,
    inserter: Inserter,
    /// Gives each a session of its own.
    files_run: u32,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Lake {
    pub fn new(warehouse: Warehouse, database: &str, merges: Merges) -> Self {
        let inserter = Inserter::new(database);
        Self { warehouse, database: database.into(), merges, inserter, files_run: 0 }
    }

    pub async fn run(&mut self, script: &str) -> Result<(), Cause> {
        let mut are_stopped = false;
        for text in sql::lexer::statements(script) {
            self.execute(text, self.statement(text), &mut are_stopped).await?;
        }
        self.stop_merges(are_stopped).await
    }

    /// Runs a file's statements in one session, as `ontograph load` does. Each comes with its line.
    pub async fn run_file(&mut self, path: &Path, script: &[(u64, String)]) -> Result<(), Cause> {
        self.files_run += 1;
        let (session, mut are_stopped) = (format!("{}-{}", self.database, self.files_run), false);
        for (line, text) in script {
            let statement = self.statement(text).in_session(&session).under_users_profile();
            let outcome = self.execute(text, statement, &mut are_stopped).await;
            outcome.map_err(|it| Cause::Load(format!("{}: line {line}: {it}", path.display())))?;
        }
        self.stop_merges(are_stopped).await
    }

    /// `are_stopped` says whether the merges of all tables are known to be stopped.
    async fn execute(
        &mut self,
        text: &str,
        statement: Statement,
        are_stopped: &mut bool,
    ) -> Result<(), Cause> {
        let verb = text.split_whitespace().next().unwrap_or_default().to_uppercase();
        match verb.as_str() {
            // With merges stopped, a mutation would wait forever.
            "ALTER" | "DELETE" | "UPDATE" | "OPTIMIZE" => {
                self.switch_merges("START", &self.tables().await?).await?;
            }
            "INSERT" => self.stop_merges(*are_stopped).await?,
            _ => {}
        }
        *are_stopped = verb == "INSERT";
        if !["INSERT", "DELETE", "UPDATE", "OPTIMIZE", "TRUNCATE"].contains(&verb.as_str()) {
            self.inserter.forget_tables();
        }
        self.warehouse.execute(statement.setting("mutations_sync", 2)).await?;
        Ok(())
    }

    async fn stop_merges(&self, are_stopped: bool) -> Result<(), Cause> {
        if are_stopped { Ok(()) } else { self.switch_merges("STOP", &self.tables().await?).await }
    }

    pub async fn insert(&mut self, table: &Located<String>, rows: &[Row]) -> Result<(), Failure> {
        let given =
            rows.iter().map(|row| row.iter().map(|(key, it)| (key.as_str(), json::write(it))));
        let given: Vec<GivenRow<'_>> = given.map(Iterator::collect).collect();
        let Err(problem) = self.inserter.insert(&self.warehouse, table, &given).await else {
            return Ok(());
        };
        let key = |row: usize, cell: usize| {
            rows.get(row).and_then(|it| it.get(cell)).map_or(table, |it| &it.0)
        };
        let (at, cause) = match problem {
            RowProblem::UnknownTable { known } => {
                (table, unknown("table", table, known.iter().map(String::as_str)))
            }
            RowProblem::UnknownColumn { row, cell, known } => {
                let column = key(row, cell);
                (column, unknown("column", column, known.iter().map(String::as_str)))
            }
            RowProblem::Value { row, cell, mut reason } => {
                if reason.contains(" --") {
                    reason +=
                        " (`insert` has no such options: write the value as the column stores it)";
                }
                (key(row, cell), Cause::Invalid(reason))
            }
            RowProblem::Refused { row, error } => (key(row, 0), error.into()),
            RowProblem::Warehouse(error) => (table, error.into()),
        };
        Err(Failure { location: at.location.clone(), cause })
    }

    /// Takes note of a table that was created by other means than [`Self::run`].
    pub async fn adopt(&mut self, table: &str) -> Result<(), Cause> {
        self.inserter.forget_tables();
        self.switch_merges("STOP", &[table.into()]).await
    }

    /// Keeps every copy of a row when the engine starts again.
    pub async fn stop_merges_for_good(&self) -> Result<(), Cause> {
        if self.merges != Merges::Stopped {
            return Ok(());
        }
        let tables = format!(
            "SELECT name FROM system.tables WHERE database = currentDatabase() \
             AND endsWith(engine, 'MergeTree') AND position(engine_full, {}) = 0",
            sql::text(NO_MERGES)
        );
        for table in self.names(&tables).await? {
            let alter = format!("ALTER TABLE {} MODIFY SETTING {NO_MERGES}", sql::name(table));
            self.warehouse.execute(self.statement(alter)).await?;
        }
        Ok(())
    }

    /// A table whose rows a restart of the engine would lose.
    pub async fn table_in_memory(&self) -> Result<Option<String>, Cause> {
        let tables = "SELECT name FROM system.tables \
                      WHERE database = currentDatabase() AND engine = 'Memory' AND total_rows > 0";
        Ok(self.names(tables).await?.pop())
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
            let table = sql::table(&self.database, table);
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
            .database(&self.database)
            .setting("async_insert", 0)
            .setting("insert_deduplicate", 0)
            .setting("optimize_on_insert", 0)
    }
}
