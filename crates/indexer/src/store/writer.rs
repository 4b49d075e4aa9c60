//! Everything that changes the graph database goes through here, under the lease.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use futures_util::future::join_all;
use ontograph_planner::emit::store;
use ontograph_planner::names::{QUEUE, STATE_TABLE, fence, mark};
use ontograph_planner::{Address, Ddl, Table, Topology, queue_table};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sql::{Alteration, Insert};

use super::catalog::{GraphCatalog, format_comment, require_free};
use super::lease::Lease;
use super::state::{self, Entry, State, TrackedState};
use super::turnstile::Turnstile;
use crate::client::{Client, Request};
use crate::error::Error;

const SIDE_BY_SIDE: usize = 8;
/// One statement drops its tables in turn.
const DROPS_AT_ONCE: usize = 16;

#[derive(Debug)]
pub(crate) struct Writer {
    pub client: Client,
    pub lease: Lease,
    stamps: AtomicU64,
    /// The names in the graph database that are not ours.
    taken: Mutex<BTreeSet<String>>,
    /// See [`ontograph_planner::ApplyStatements::derived`].
    deriving: tokio::sync::Mutex<()>,
    /// See [`Self::execute_alone`].
    streaming: Turnstile,
}

impl Writer {
    pub fn new(client: Client, lease: Lease) -> Self {
        let stamps = AtomicU64::new(u64::from(lease.epoch) << 32);
        let (taken, deriving, streaming) = Default::default();
        Self { client, lease, stamps, taken, deriving, streaming }
    }

    /// One under `lease` that goes on with its stamps. This one must write no more.
    pub fn succeeded_by(&self, lease: Lease) -> Self {
        let taken = Mutex::new(self.taken.lock().unwrap_or_else(PoisonError::into_inner).clone());
        Self {
            stamps: AtomicU64::new(self.stamp()),
            taken,
            ..Self::new(self.client.clone(), lease)
        }
    }

    /// A stamp higher than any so far, of any run. The caller may also use the number after it.
    pub fn stamp(&self) -> u64 {
        self.stamps.fetch_add(2, Ordering::Relaxed) + 2
    }

    /// A fenced insert, to which settings can be added before it is [run](Self::execute).
    pub fn statement(&self, insert: &Insert, parameters: &[(&str, u64)]) -> Request {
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
        statements: impl IntoIterator<Item = impl Into<Request>>,
    ) -> Result<(), Error> {
        let statements: Vec<Request> = statements.into_iter().map(Into::into).collect();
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

    pub async fn execute(&self, statement: impl Into<Request>) -> Result<u64, Error> {
        let slot = self.lease.slot().await;
        let statement = without_limits(slot.name(statement));
        self.client.execute(statement).await.map_err(|error| self.lease.explain(error))
    }

    /// For a statement that needs much memory, and keeps the cores busy. No two of them run at once.
    /// The one with the most `rows` goes first, so that the small steps after it run beside the others.
    pub async fn execute_alone(&self, statement: Request, rows: u64) -> Result<(), Error> {
        let _alone = self.streaming.enter(rows).await;
        self.execute(statement).await.map(drop)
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
        let adjust = |it| without_limits(slot.name(it)).setting("optimize_throw_if_noop", 1);
        for ddl in sequence {
            self.client.define(ddl.clone(), adjust).await.map_err(|it| self.lease.explain(it))?;
        }
        Ok(())
    }

    /// The graph's tables as they are now, with the names that are taken on any shard.
    pub async fn read_catalog(&self) -> Result<GraphCatalog, Error> {
        self.note_taken_names(GraphCatalog::read(&self.client).await?).await
    }

    pub async fn note_taken_names(&self, mut graph: GraphCatalog) -> Result<GraphCatalog, Error> {
        graph.taken.extend(GraphCatalog::taken_on_shards(&self.client).await?);
        self.taken.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&graph.taken);
        Ok(graph)
    }

    /// Fails if someone else had one of these names when we last [read the catalog](Self::read_catalog).
    pub fn require_free(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<(), Error> {
        let taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        require_free(&self.client, &taken, names)
    }

    pub async fn create(
        &self,
        tables: impl IntoIterator<Item = impl Borrow<Table>>,
    ) -> Result<(), Error> {
        let mut statements = Vec::new();
        for table in tables {
            let table: &Table = table.borrow();
            self.require_free([&table.name].into_iter().chain(&table.shard))?;
            statements.push(self.client.topology.create(table));
        }
        self.define(statements).await
    }

    /// Drops those of these tables and views that are ours. A statement that arrives once the lease
    /// has passed on drops nothing: it starts with a fence, which the next holder has dropped.
    pub async fn drop(&self, names: &[String]) -> Result<(), Error> {
        if names.is_empty() {
            return Ok(());
        }
        let graph = self.read_catalog().await?;
        self.drop_ours(names.iter().filter(|name| graph.has(name)).cloned().collect()).await
    }

    /// The same for each of ours whose name `is_meant`.
    pub async fn drop_each(&self, is_meant: impl Fn(&str) -> bool) -> Result<(), Error> {
        let names = self.read_catalog().await?.tables.into_keys();
        self.drop_ours(names.filter(|name| is_meant(name)).collect()).await
    }

    async fn drop_ours(&self, ours: Vec<String>) -> Result<(), Error> {
        let (topology, database) = (&self.client.topology, &self.client.databases.graph);
        self.require_free(&ours)?;
        // A shard lacks some of them, and a statement ends at the first that is missing.
        let groups = ours.chunks(if topology.shards().is_some() { 1 } else { DROPS_AT_ONCE });
        let groups: Vec<_> = groups.map(|group| (fence(self.stamp(), None), group)).collect();
        let fences = groups.iter().map(|(fence, _)| vec![topology.create_fence(database, fence)]);
        self.define(fences.collect::<Vec<_>>()).await?;
        self.lease.renew().await?;
        let drops =
            groups.iter().map(|(fence, it)| vec![topology.drop_behind(fence, database, it)]);
        self.define(drops.collect::<Vec<_>>()).await
    }

    /// Drops these tables, and takes them out of the catalog.
    pub async fn drop_from(&self, graph: &mut GraphCatalog, names: &[String]) -> Result<(), Error> {
        self.drop(names).await?;
        graph.tables.retain(|name, _| !names.contains(name));
        Ok(())
    }

    /// Gives each name to what `create` makes, in one step. That is first made under the name of a
    /// fence, so it too fails once the lease has passed on.
    pub async fn replace<T: Sync>(
        &self,
        topology: &Topology,
        named: &[(&str, &T)],
        create: impl Fn(&T, &str) -> Option<Ddl>,
    ) -> Result<(), Error> {
        if named.is_empty() {
            return Ok(());
        }
        let database = &self.client.databases.graph;
        self.require_free(named.iter().map(|(name, _)| name))?;
        let fences: Vec<_> =
            named.iter().map(|(name, _)| fence(self.stamp(), Some(name))).collect();
        let (mut creations, mut exchanges) = (Vec::new(), Vec::new());
        for ((name, it), fence) in named.iter().zip(&fences) {
            // A shard may have nothing to exchange it with.
            let first = topology.shards().and_then(|_| create(it, name));
            creations.push(first.into_iter().chain(create(it, fence)).collect());
            exchanges.push(vec![topology.exchange(database, [fence, name])]);
        }
        self.define(creations).await?;
        self.lease.renew().await?;
        self.define(exchanges).await?;
        self.define([vec![topology.drop(database, &fences)]]).await
    }

    /// On this server alone. It fails if the new name is in use.
    pub async fn rename(&self, from: &str, to: &str) -> Result<(), Error> {
        self.execute(store::rename(self.graph(), from, to)).await.map(drop)
    }

    /// Keeps a record in the comment of a table that holds nothing else.
    pub async fn keep_note(&self, table: &str, record: &impl Serialize) -> Result<(), Error> {
        let comment = mark::comment(table, &serde_json::to_string(record).unwrap_or_default());
        self.execute_unfenced(store::set_comment(self.graph(), table, comment)).await
    }

    /// For a statement that removes no rows and cannot read the lease's table. The lease is renewed
    /// first.
    pub async fn execute_unfenced(&self, statement: impl Into<Request>) -> Result<(), Error> {
        let statement = statement.into();
        self.lease.renew().await?;
        self.execute(statement).await.map(drop)
    }

    pub async fn fetch<T: DeserializeOwned>(
        &self,
        statement: impl Into<Request>,
    ) -> Result<Vec<T>, Error> {
        let slot = self.lease.slot().await;
        self.client.fetch(slot.name(statement)).await
    }

    pub async fn fetch_column<T: DeserializeOwned>(
        &self,
        query: impl Into<Request>,
    ) -> Result<Vec<T>, Error> {
        let slot = self.lease.slot().await;
        self.client.fetch_column(slot.name(query)).await
    }

    /// Alters the table that holds the rows, and waits for that on every server.
    pub async fn alter(&self, table: &Address, alterations: Vec<Alteration>) -> Result<(), Error> {
        self.define([vec![self.client.topology.alter(table, alterations)]]).await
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

    /// Saves what has changed since the last save.
    pub async fn save_state(&self, state: &mut TrackedState) -> Result<(), Error> {
        self.save(state.changes(&state.saved)).await?;
        state.saved = State::clone(state);
        Ok(())
    }

    /// Removes one job's keys from the queue.
    pub async fn drop_job(&self, job: u64) -> Result<(), Error> {
        self.execute(store::drop_job(self.graph(), job)).await.map(drop)
    }

    /// The name of the graph database.
    pub fn graph(&self) -> &str {
        &self.client.databases.graph
    }

    /// Creates the queue and the state table, if they are missing.
    pub async fn create_shared_tables(&self, graph: &GraphCatalog) -> Result<(), Error> {
        let client = &self.client;
        let queue = (!graph.has(QUEUE)).then(|| client.topology.create(&queue_table(self.graph())));
        let state = (!graph.has(STATE_TABLE))
            .then(|| store::create_state(self.graph(), &client.topology, format_comment()));
        let state = state.map(|it| vec![it.into()]);
        self.define([queue, state].into_iter().flatten().collect::<Vec<_>>()).await
    }
}

fn without_limits(statement: Request) -> Request {
    let statement = statement.tuning("max_table_size_to_drop", 0);
    statement.tuning("max_partition_size_to_drop", 0).setting("mutations_sync", 2)
}
