//! Everything that changes the graph database goes through here, under the lease.

use std::borrow::Borrow;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::join_all;
use ontograph_planner::sql::{self, Insert};
use ontograph_planner::{Ddl, Table};
use ontograph_warehouse::Statement;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::client::Client;
use crate::lease::Lease;
use crate::state::{self, Entry};

const SIDE_BY_SIDE: usize = 8;

#[derive(Debug)]
pub(crate) struct Writer {
    pub client: Client,
    pub lease: Lease,
    stamps: AtomicU64,
    /// See [`ontograph_planner::Application::derived`].
    deriving: tokio::sync::Mutex<()>,
}

impl Writer {
    pub fn new(client: Client, lease: Lease) -> Self {
        let stamps = AtomicU64::new(u64::from(lease.epoch) << 32);
        Self { client, lease, stamps, deriving: Default::default() }
    }

    /// Higher than every stamp so far, of any run. The number after it is the caller's too.
    pub fn stamp(&self) -> u64 {
        self.stamps.fetch_add(2, Ordering::Relaxed) + 2
    }

    /// A fenced insert, to which settings can be added before it is [run](Self::execute).
    pub fn statement(&self, insert: &Insert, parameters: &[(&str, u64)]) -> Statement {
        let statement =
            self.client.statement(insert.fenced(&self.lease.table()), insert.lake_use());
        parameters.iter().fold(statement, |statement, (name, value)| statement.param(name, value))
    }

    /// Returns the rows written.
    pub async fn insert(&self, insert: &Insert, parameters: &[(&str, u64)]) -> Result<u64, Error> {
        self.execute(self.statement(insert, parameters)).await
    }

    /// Lets each one end even if another fails, so that none is left running.
    pub async fn execute_all(
        &self,
        statements: impl IntoIterator<Item = impl Into<Statement>>,
    ) -> Result<(), Error> {
        let statements: Vec<Statement> = statements.into_iter().map(Into::into).collect();
        for some in statements.chunks(SIDE_BY_SIDE) {
            let ended =
                join_all(some.iter().map(|statement| self.execute(statement.clone()))).await;
            ended.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        }
        Ok(())
    }

    pub async fn derive(&self, inserts: &[Insert], batch: u64) -> Result<(), Error> {
        for insert in inserts {
            let _alone = self.deriving.lock().await;
            self.insert(insert, &[("batch", batch), ("stamp", self.stamp())]).await?;
        }
        Ok(())
    }

    pub async fn execute(&self, statement: impl Into<Statement>) -> Result<u64, Error> {
        let slot = self.lease.slot().await;
        let statement = without_limits(slot.name(statement));
        self.client.execute(statement).await.map_err(|error| self.lease.explain(error))
    }

    /// Runs the sequences side by side, and lets each end even if another fails.
    pub async fn define(&self, sequences: impl IntoIterator<Item = Vec<Ddl>>) -> Result<(), Error> {
        let sequences: Vec<_> = sequences.into_iter().collect();
        for some in sequences.chunks(SIDE_BY_SIDE) {
            let ended = join_all(some.iter().map(|it| self.define_in_order(it))).await;
            ended.into_iter().collect::<Result<(), Error>>()?;
        }
        Ok(())
    }

    async fn define_in_order(&self, sequence: &[Ddl]) -> Result<(), Error> {
        let slot = self.lease.slot().await;
        // A merge that was skipped must not pass for done.
        let dress = |it| without_limits(slot.name(it)).setting("optimize_throw_if_noop", 1);
        for ddl in sequence {
            self.client.define(ddl.clone(), dress).await?;
        }
        Ok(())
    }

    pub async fn create(
        &self,
        tables: impl IntoIterator<Item = impl Borrow<Table>>,
    ) -> Result<(), Error> {
        let tables: Vec<_> =
            tables.into_iter().map(|it| self.client.topology.create(it.borrow())).collect();
        self.define(tables).await
    }

    /// Drops tables of the graph database, with no regard for the lease.
    pub async fn drop(&self, tables: &[String]) -> Result<(), Error> {
        let Client { topology, databases, .. } = &self.client;
        let drops: Vec<_> =
            tables.iter().map(|it| vec![topology.drop(&databases.graph, it)]).collect();
        self.define(drops).await
    }

    /// For what would harm a successor but cannot read the lease's table: it is renewed first.
    pub async fn execute_unfenced(&self, statement: impl Into<Statement>) -> Result<(), Error> {
        let statement = statement.into();
        self.lease.renew().await?;
        self.execute(statement).await.map(drop)
    }

    pub async fn fetch<T: DeserializeOwned>(
        &self,
        statement: impl Into<Statement>,
    ) -> Result<Vec<T>, Error> {
        let slot = self.lease.slot().await;
        self.client.fetch(slot.name(statement)).await
    }

    /// Saves all of them or none.
    pub async fn save(&self, entries: impl IntoIterator<Item = Entry>) -> Result<(), Error> {
        let lines = state::lines(entries, self.stamp());
        if lines.is_empty() {
            return Ok(());
        }
        let slot = self.lease.slot().await;
        let statement = slot.name(state::insert(&self.client, Some(&self.lease.table())));
        self.client.upload(statement, lines).await.map_err(|error| self.lease.explain(error))
    }

    pub fn graph_table(&self, name: impl AsRef<str>) -> String {
        sql::table(&self.client.databases.graph, name)
    }
}

fn without_limits(statement: Statement) -> Statement {
    let statement = statement.tuning("max_table_size_to_drop", 0);
    statement.tuning("max_partition_size_to_drop", 0).setting("mutations_sync", 2)
}
