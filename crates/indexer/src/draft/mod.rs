//! Drafts an ontology from the lake's tables. What PostgreSQL declares is taken as it is. For
//! the rest, names suggest and the data confirms.
//!
//! ```text
//! tables -> keys -> references -> node, join table or left out -> YAML
//! ```

mod keys;
mod names;
mod probe;
mod properties;
mod references;
mod render;
mod roles;
mod scenario;
mod secrets;
mod table;
mod tenants;
mod yaml;

use std::collections::BTreeMap;

use ontograph_warehouse::{Postgres, Warehouse};

pub use yaml::scalar as yaml_text;

use crate::client::{Client, Databases};
use crate::error::{Error, PostgresError};
use crate::lake::LakeCatalog;
use crate::lake::postgres::{self, DEFAULT_SCHEMA, Declared, Relation, Schemas};
use probe::Probe;
use table::Table;
use tenants::Tenancy;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Draft {
    /// The ontology's files, by relative path.
    pub ontology: BTreeMap<String, String>,
    /// SQL that makes empty tables like the drafted ones, for scenarios.
    pub tables: String,
    /// The `steps` of a first scenario.
    pub steps: String,
    pub left_out: Vec<LeftOut>,
    /// What may make the graph differ from the tables, each with its fix.
    pub warnings: Vec<String>,
    /// The database that it was drafted from, with the schemas that it reads.
    pub postgres: Option<Postgres>,
}

/// A table that is not in the draft.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LeftOut {
    pub table: String,
    pub reason: String,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DraftError {
    #[error(transparent)]
    Lake(#[from] Error),
    #[error("`{0}` has no tables; run `ontograph load` first, or check --source-database")]
    NoTables(String),
    #[error("{0} has no tables; check the URL's database and `schema`")]
    EmptyPostgres(String),
    #[error("no table can be a node type; name each table's key `id`, or start with plain `init`{}",
        listed(.0))]
    NoNodes(Vec<LeftOut>),
    #[error("{cause}{}", listed(.left_out))]
    NotGranted { cause: PostgresError, left_out: Vec<LeftOut> },
}

fn listed(left_out: &[LeftOut]) -> String {
    left_out.iter().map(|it| format!("\n  {it}")).collect()
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        yaml::one_line(&format!("`{}`: {}", self.table, self.reason)).fmt(formatter)
    }
}

impl Draft {
    /// Only reads the lake. `progress` hears how many steps are done, and of how many.
    pub async fn from_lake(
        warehouse: Warehouse,
        databases: Databases,
        progress: impl Fn(u64, u64),
    ) -> Result<Self, DraftError> {
        Self::of(&Client::new(warehouse, databases), &[], BTreeMap::new(), progress).await
    }

    /// Makes the lake show this database, and drafts from that. If the URL lists no schemas, it takes
    /// all that have a table.
    pub async fn from_postgres(
        warehouse: Warehouse,
        databases: Databases,
        mut postgres: Postgres,
        progress: impl Fn(u64, u64),
    ) -> Result<Self, DraftError> {
        let client = Client::new(warehouse, databases).reading(Some(postgres.clone()));
        let relations = postgres::attach(&client, Schemas::Found).await?;
        if relations.is_empty() {
            return Err(DraftError::EmptyPostgres(postgres.to_string()));
        }
        if postgres.schemas.is_empty() && relations.iter().any(|it| it.schema != DEFAULT_SCHEMA) {
            postgres.schemas = relations.iter().map(|it| it.schema.clone()).collect();
            postgres.schemas.dedup();
        }
        let declared = Declared::read(&client, &relations).await?;
        let secured = postgres::with_row_security(&client, &relations, &postgres.user).await?;
        let warning = |table: &str| {
            let (table, user) = (table.into(), postgres.user.clone());
            yaml::one_line(&PostgresError::RowSecurity { table, user }.to_string())
        };
        let mut draft = Self::of(&client, &relations, declared, progress).await?;
        draft.warnings.extend(secured.into_iter().map(warning));
        Ok(Self { postgres: Some(postgres), ..draft })
    }

    async fn of(
        client: &Client,
        relations: &[Relation],
        mut declared: BTreeMap<String, Declared>,
        progress: impl Fn(u64, u64),
    ) -> Result<Self, DraftError> {
        let lake = LakeCatalog::as_it_stands(client).await?.lake;
        if lake.tables.is_empty() {
            return Err(DraftError::NoTables(lake.database));
        }
        let probe = Probe(client);
        let absent =
            |it: &Relation| Some(LeftOut { table: it.name.clone(), reason: it.obstacle?.into() });
        let (mut tables, mut left_out) =
            (Vec::new(), Vec::from_iter(relations.iter().filter_map(absent)));
        let (mut skipped, mut lacks_grant) = (Vec::new(), false);
        for (name, stored) in lake.tables.into_iter().filter(|(name, _)| !is_internal(name)) {
            let origin = relations.iter().find(|it| it.name == name).zip(declared.remove(&name));
            let table = Table::new(name, stored, origin);
            let obstacle = match table.obstacle() {
                Some(obstacle) => Some(obstacle),
                None => probe.unreadable(&table).await?.map(|error| {
                    let is_denied = postgres::is_denial(&error);
                    lacks_grant |= is_denied;
                    let fix = if is_denied { "; grant it to this user in PostgreSQL" } else { "" };
                    format!("it cannot be read: {error}{fix}")
                }),
            };
            match obstacle {
                Some(reason) => {
                    left_out.push(LeftOut { table: table.name.clone(), reason });
                    skipped.push(table);
                }
                None => tables.push(table),
            }
        }

        let steps = 2 * tables.len() as u64;
        let mut keys = Vec::new();
        for table in &tables {
            progress(keys.len() as u64, steps);
            keys.push(keys::own(table, &tables, &probe).await?);
        }
        let mut references = Vec::new();
        for at in 0..tables.len() {
            progress((tables.len() + at) as u64, steps);
            references.push(references::find(at, &tables, &keys, &probe).await?);
        }
        references::spread_secrecy(&mut tables, &skipped, &keys, &mut references);
        let drafted = roles::assign(&tables, keys, &references, &probe, &mut left_out).await?;
        let Some(steps) = scenario::steps(&drafted) else {
            return Err(match client.postgres.as_ref().filter(|_| lacks_grant) {
                Some(postgres) => {
                    let cause = PostgresError::NotGranted { user: postgres.user.clone() };
                    DraftError::NotGranted { cause, left_out }
                }
                None => DraftError::NoNodes(left_out),
            });
        };
        let ontology = render::files(&drafted, &left_out);
        let warnings = drafted.iter().filter_map(|it| match &it.tenancy {
            Tenancy::Unsafe(reason) => {
                Some(yaml::one_line(&format!("no tenant sees `{}`: {reason}", it.table.name)))
            }
            _ => None,
        });
        let warnings = warnings.collect();
        let tables = scenario::tables(&drafted);
        Ok(Self { ontology, tables, steps, left_out, warnings, postgres: None })
    }
}

/// What ClickHouse, `load` and PeerDB keep for themselves.
fn is_internal(table: &str) -> bool {
    [".inner", ".tmp", "_ontograph_", "_peerdb_"].iter().any(|start| table.starts_with(start))
}
