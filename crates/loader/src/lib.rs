//! Puts files into the lake.
//!
//! ```text
//! file --text--> records --schema--> columns --values--> ClickHouse --> stage --> table
//! ```
//!
//! ClickHouse silently wraps a number that is too large, and changes a date that does not exist. So
//! a text file is read twice: once to learn its columns and their spellings, and once to check each
//! value and send it in a spelling that ClickHouse reads exactly.

mod cell;
mod error;
mod files;
mod given;
mod limits;
mod options;
mod parquet;
mod rows;
mod schema;
mod script;
mod stage;
mod table;
mod text;
mod values;
mod views;
mod watch;

use ontograph_warehouse::Warehouse;

pub use error::{LoadError, Problem};
pub use files::{Input, find};
pub use given::{GivenRow, Inserter, RowProblem};
pub use options::{DateOrder, DecimalMark, Encoding, Options, delimiter};
pub use watch::{Progress, Watch};

use files::Format;
use stage::Stage;
use table::Table;

/// What one file did to the lake.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Ran { statements: u64 },
    Created { rows: u64 },
    Appended { rows: u64 },
    Replaced { rows: u64 },
}

/// Loads files one after the other.
pub struct Loader {
    warehouse: Warehouse,
    database: String,
    options: Options,
    /// Of several files for one table, only the first replaces its rows.
    filled: Vec<String>,
}

impl Loader {
    /// Creates the database if it is missing.
    pub async fn open(
        warehouse: Warehouse,
        database: &str,
        options: Options,
    ) -> Result<Self, ontograph_warehouse::Error> {
        // Asked first, since a user who may fill the lake need not be allowed to create it.
        let find = format!("SELECT 1 FROM system.databases WHERE name = {}", sql::text(database));
        if warehouse.fetch::<serde::de::IgnoredAny>(find).await?.is_empty() {
            let create = format!("CREATE DATABASE IF NOT EXISTS {}", sql::name(database));
            warehouse.execute(create).await?;
        }
        stage::sweep(&warehouse, database).await;
        Ok(Self { warehouse, database: database.into(), options, filled: Vec::new() })
    }

    /// Dropping the future leaves a staging table behind. To end a load early, use [`Watch::stop`].
    pub async fn load(&mut self, input: &Input, watch: &Watch) -> Result<Outcome, LoadError> {
        let outcome = match input.table() {
            Some(table) => self.fill(table, input, watch).await,
            None => script::run(&self.warehouse, &self.database, input, &self.options, watch).await,
        };
        outcome.map_err(|problem| LoadError { path: input.path().into(), problem })
    }

    /// The statements of an SQL file with their lines, for a caller that runs them itself.
    pub fn statements(&self, input: &Input) -> Result<Vec<(u64, String)>, LoadError> {
        script::read(input, &self.options)
            .map_err(|problem| LoadError { path: input.path().into(), problem })
    }

    async fn fill(&mut self, name: &str, input: &Input, watch: &Watch) -> Result<Outcome, Problem> {
        let table = Table::find(&self.warehouse, &self.database, name).await?;
        let replace = self.options.replace && !self.filled.iter().any(|filled| filled == name);
        let options = Options { replace, ..self.options.clone() };

        let mut stage = Stage::new(&self.warehouse, &self.database, name, table);
        let outcome = async {
            match input.format {
                Format::Parquet => parquet::stage(&mut stage, input, &options, watch).await?,
                _ => rows::stage(&mut stage, input, &options, watch).await?,
            }
            watch.report(Progress::Publishing)?;
            stage.publish(replace).await
        }
        .await;
        stage.discard().await;
        outcome.inspect(|_| self.filled.push(name.into()))
    }
}
