//! A file's rows wait in a table of their own until all have arrived. Then one `INSERT … SELECT`
//! publishes them, which also fires the table's materialized views.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use ontograph_warehouse::{Error, Setting, Statement, Warehouse};
use serde::Deserialize;

use super::table::{self, Column, Table};
use super::{Outcome, Problem, views};

const SCRATCH_PREFIX: &str = "_ontograph_stage_";
/// [`sweep`] leaves a backup alone: after a crash it holds the only copy of the replaced rows.
const BACKUP_PREFIX: &str = "_ontograph_backup_";
/// A wider table gets compact parts, since a wide part keeps up to four files open for each column.
const MOST_COLUMNS_IN_OWN_FILES: usize = 500;

pub struct Stage<'a> {
    pub warehouse: &'a Warehouse,
    /// The table to fill, if it exists.
    pub table: Option<Table>,
    database: &'a str,
    /// The quoted names of the table to fill and of the staging table.
    target: String,
    rows: String,
    /// The columns that are published.
    columns: Vec<Column>,
    to_drop: Vec<String>,
}

impl<'a> Stage<'a> {
    pub fn new(
        warehouse: &'a Warehouse,
        database: &'a str,
        name: &str,
        table: Option<Table>,
    ) -> Self {
        let (target, rows) = (sql::table(database, name), unique(database, SCRATCH_PREFIX));
        Self {
            warehouse,
            table,
            database,
            target: target.to_string(),
            rows,
            columns: Vec::new(),
            to_drop: Vec::new(),
        }
    }

    /// Creates the staging table for these columns, and returns the start of the insert that fills
    /// it.
    pub async fn create(&mut self, given: &[Column]) -> Result<String, Error> {
        let rows = &self.rows;
        self.to_drop.push(rows.clone());
        match &self.table {
            // Copy the table's defaults and constraints, so that a bad row fails before it is
            // published.
            Some(table) => {
                let engine = engine(table.columns.len());
                let create = format!("CREATE TABLE {rows} AS {} {engine}", self.target);
                self.warehouse.execute(create).await?;
                // ClickHouse would store 0 for a NULL, even where the enum has no such value.
                for column in table.columns.iter().filter(|c| c.is_enum_without_default()) {
                    let (name, type_name) = (sql::name(&column.name), sql::text(&column.type_name));
                    let default = format!("DEFAULT defaultValueOfTypeName({type_name})");
                    let alter = format!("ALTER TABLE {rows} MODIFY COLUMN {name} {default}");
                    self.warehouse.execute(alter).await?;
                }
                // The target fills in the other columns itself. But defaults that read an ephemeral
                // column can only be computed in the stage, so then all columns are copied.
                let takes_all = given.iter().any(Column::is_ephemeral);
                let columns = if takes_all { &table.columns } else { given };
                self.columns = columns.iter().filter(|c| c.is_stored_as_given()).cloned().collect();
            }
            None => {
                self.warehouse.execute(create(rows, given)).await?;
                self.columns = given.into();
            }
        }
        Ok(format!("INSERT INTO {rows} ({})", table::names(given)))
    }

    /// Creates another table that is dropped with the stage. Returns its quoted name.
    pub async fn scratch(&mut self, columns: &[Column]) -> Result<String, Error> {
        let name = unique(self.database, SCRATCH_PREFIX);
        self.to_drop.push(name.clone());
        self.warehouse.execute(create(&name, columns)).await?;
        Ok(name)
    }

    pub async fn publish(&mut self, replace: bool) -> Result<Outcome, Problem> {
        let rows = self.count(&self.rows).await?;
        if let Some(table) = &self.table {
            views::try_on_stage(self.warehouse, self.database, &table.name, &self.rows).await?;
        }
        if self.table.is_none() {
            self.warehouse
                .execute(format!("RENAME TABLE {} TO {}", self.rows, self.target))
                .await?;
            Ok(Outcome::Created { rows })
        } else if replace {
            self.replace().await.map(|()| Outcome::Replaced { rows })
        } else {
            self.append().await.map(|()| Outcome::Appended { rows })
        }
    }

    pub async fn discard(self) {
        for table in &self.to_drop {
            if let Err(error) = self.warehouse.execute(drop_table(table)).await {
                tracing::warn!("cannot drop the staging table {table}: {error}");
            }
        }
    }

    /// Nothing is rolled back, since that would also take away what others wrote meanwhile.
    async fn append(&self) -> Result<(), Problem> {
        if self.columns.is_empty() {
            return Ok(());
        }
        let Err(cause) = self.copy().await else { return Ok(()) };
        let consequence = format!(
            "the file is sound, but {} or a view on it failed, and may hold some of its rows",
            self.target
        );
        Err(Problem::Unpublished { cause, consequence })
    }

    async fn replace(&mut self) -> Result<(), Problem> {
        let (warehouse, target) = (self.warehouse, &self.target);
        let backup = unique(self.database, BACKUP_PREFIX);
        // A clone shares its table's files, so it costs nothing. The clone of a replicated table
        // would claim the same path in Keeper.
        let can_clone = self.table.as_ref().is_some_and(|Table { engine, .. }| {
            engine.ends_with("MergeTree")
                && !engine.starts_with("Replicated")
                && !engine.starts_with("Shared")
        });
        let width = self.table.as_ref().map_or(0, |table| table.columns.len());
        // Not `CLONE AS`, for which ClickHouse 25.8 looks for the table in the current database.
        let (engine, keep) = match can_clone {
            true => {
                (String::new(), format!("ALTER TABLE {backup} ATTACH PARTITION ALL FROM {target}"))
            }
            false => (engine(width), format!("INSERT INTO {backup} SELECT * FROM {target}")),
        };
        warehouse.execute(format!("CREATE TABLE {backup} AS {target} {engine}")).await?;
        if let Err(error) = warehouse.execute(in_order(keep)).await {
            self.to_drop.push(backup);
            return Err(error.into());
        }

        let truncate = format!("TRUNCATE TABLE {target}");
        let replaced = async {
            warehouse.execute(&truncate).await?;
            self.copy().await
        };
        let Err(cause) = replaced.await else {
            self.to_drop.push(backup);
            return Ok(());
        };
        let restored = async {
            warehouse.execute(&truncate).await?;
            let restore = match can_clone {
                true => format!("ALTER TABLE {target} ATTACH PARTITION ALL FROM {backup}"),
                false => format!("INSERT INTO {target} SELECT * FROM {backup}"),
            };
            warehouse.execute(in_order(restore)).await
        };
        let consequence = match restored.await {
            Ok(_) => {
                self.to_drop.push(backup);
                format!("{target} has its former rows")
            }
            Err(_) => format!("the former rows of {target} are kept in {backup}"),
        };
        Err(Problem::Unpublished { cause, consequence })
    }

    async fn copy(&self) -> Result<(), Error> {
        let (target, rows, names) = (&self.target, &self.rows, table::names(&self.columns));
        let insert = format!("INSERT INTO {target} ({names}) SELECT {names} FROM {rows}");
        self.warehouse.execute(in_order(insert)).await.map(drop)
    }

    async fn count(&self, table: &str) -> Result<u64, Error> {
        #[derive(Deserialize)]
        struct Count {
            rows: u64,
        }
        let count = format!("SELECT count() AS rows FROM {table}");
        Ok(self.warehouse.fetch::<Count>(count).await?.pop().map_or(0, |count| count.rows))
    }
}

/// An insert that writes every row, in order: of two rows with equal versions, the later one wins.
pub fn in_order(insert: String) -> Statement {
    Statement::new(insert)
        .setting("max_threads", 1)
        .setting("async_insert", 0)
        .setting("insert_deduplicate", 0)
        .settings(Setting::without_deduplication())
        .tuning("max_partitions_per_insert_block", 0)
}

/// Drops the stages that killed loads left behind, once no load can still be using them.
pub async fn sweep(warehouse: &Warehouse, database: &str) {
    #[derive(Deserialize)]
    struct Stale {
        name: String,
    }
    let find = format!(
        "SELECT name FROM system.tables WHERE database = {} AND match(name, {})
         AND metadata_modification_time < now() - INTERVAL 1 DAY",
        sql::text(database),
        // A stage is known by its name alone. A comment would stay when it becomes the user's
        // table.
        sql::text(format!("^{SCRATCH_PREFIX}[0-9a-f]{{13}}_[0-9]+_[0-9]+$")),
    );
    for Stale { name } in warehouse.fetch(find).await.unwrap_or_default() {
        let _ = warehouse.execute(drop_table(&sql::table(database, name).to_string())).await;
    }
}

fn create(table: &str, columns: &[Column]) -> String {
    let columns: Vec<_> = columns
        .iter()
        .map(|column| format!("{} {}", sql::name(&column.name), column.type_name))
        .collect();
    format!("CREATE TABLE {table} ({}) {}", columns.join(", "), engine(columns.len()))
}

fn engine(columns: usize) -> String {
    let engine = "ENGINE = MergeTree ORDER BY tuple()";
    match columns > MOST_COLUMNS_IN_OWN_FILES {
        true => format!("{engine} SETTINGS min_bytes_for_wide_part = {}", i64::MAX),
        false => engine.into(),
    }
}

fn drop_table(table: &str) -> String {
    format!("DROP TABLE IF EXISTS {table}")
}

fn unique(database: &str, prefix: &str) -> String {
    sql::table(database, format!("{prefix}{}", unique_suffix())).to_string()
}

pub fn unique_suffix() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
    format!("{now:x}_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed))
}
