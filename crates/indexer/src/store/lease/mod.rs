//! One writer at a time. Creating a table is atomic, so `ontograph_lease_<epoch>` elects one
//! holder. Every write reads that table, and fails once a successor has dropped it.

mod holder;
mod slots;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ontograph_planner::emit::store;
use ontograph_planner::names::{FENCE, LeaseKind, STATE_TABLE, fenced_name};
use serde::{Deserialize, Serialize};
use sql::TableRef;
use tokio_util::sync::CancellationToken;

use super::catalog::{GraphCatalog, has_old_format, require_free};
use super::state;
use crate::client::Client;
use crate::error::{ClusterError, Error};
use crate::report::{Event, Observer};
use crate::util::millis;
use slots::{Slot, Slots};

pub(crate) use holder::Holder;

pub(crate) const POLL: Duration = Duration::from_millis(200);
/// How often the same epoch may turn out to be taken by a holder that no catalog shows.
const MOST_MISSES: usize = 25;
const TABLE_ALREADY_EXISTS: u32 = 57;
const UNKNOWN_DATABASE: u32 = 81;

/// The lease table's comment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub holder: Holder,
    /// By the server's clock, in milliseconds. 0 once it is released.
    expires: i64,
    /// The holder ended cleanly: no statement is running, and no work is half done.
    is_tidy: bool,
    /// A consumer failed between two writes of a batch, and no run has finished that since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_half_updated: bool,
    /// An earlier epoch whose statements the holder has yet to stop. It writes nothing until then.
    unstopped: Option<u32>,
    /// The replica that the holder kept to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replica: Option<String>,
}

impl Terms {
    /// The newest lease's epoch, and its terms if they can be read.
    pub fn newest(kind: LeaseKind, catalog: &GraphCatalog) -> Option<(u32, Option<Self>)> {
        let (epoch, comment) = epochs(kind, catalog).max()?;
        Some((epoch, serde_json::from_str(comment).ok()))
    }

    pub fn of(kind: LeaseKind, epoch: u32, catalog: &GraphCatalog) -> Option<Self> {
        serde_json::from_str(&catalog.tables.get(&kind.table(epoch))?.comment).ok()
    }

    /// Who holds the lease now, if anyone does.
    pub fn current_holder(kind: LeaseKind, catalog: &GraphCatalog) -> Option<Holder> {
        let terms = Self::newest(kind, catalog)?.1?;
        terms.is_held(catalog.now).then_some(terms.holder)
    }

    pub fn is_held(&self, now: i64) -> bool {
        self.expires > now && !self.holder.is_known_dead()
    }

    pub fn is_tidy(&self) -> bool {
        self.is_tidy
    }

    /// Its holder is still at work, or some work did not come to an end.
    pub fn is_unfinished(&self) -> bool {
        !self.is_tidy || self.is_half_updated
    }

    fn comment(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

fn epochs(kind: LeaseKind, catalog: &GraphCatalog) -> impl Iterator<Item = (u32, &str)> {
    let tables = catalog.tables.iter();
    tables.filter_map(move |(name, table)| Some((kind.epoch_of(name)?, table.comment.as_str())))
}

#[derive(Debug)]
pub(crate) struct Lease {
    pub kind: LeaseKind,
    client: Client,
    holder: Holder,
    pub epoch: u32,
    duration: Duration,
    slots: Slots,
    has_replicated_ddl: bool,
    /// The server's time, and ours at that moment.
    clock: (i64, Instant),
    /// The previous holder did not end cleanly, and may have left work half done.
    pub follows_unclean_exit: bool,
    /// This holder does not finish that work, so the next must.
    leaves_unclean: AtomicBool,
    /// As in the [`Terms`], which pass it on from holder to holder.
    pub is_half_updated: AtomicBool,
}

impl Lease {
    /// Returns the graph's tables too, as they are once no one else can change them.
    pub async fn acquire(
        kind: LeaseKind,
        client: &Client,
        holder: &Holder,
        duration: Duration,
        wait: Duration,
        observer: &dyn Observer,
    ) -> Result<(Self, GraphCatalog), Error> {
        let (started, mut announced, mut missed) = (Instant::now(), None, Vec::new());
        // A cluster that does not match its settings must be left untouched.
        client.cluster_info().await?;
        loop {
            let mut catalog = GraphCatalog::read(client).await?;
            // A format that is too new must be left untouched, lease and all.
            has_old_format(&catalog)?;
            let leases = catalog.taken.iter().filter(|name| kind.epoch_of(name).is_some());
            let first = client.first_names.iter().filter(|_| !catalog.has(STATE_TABLE));
            let names = leases.chain(first).map(String::as_str).chain([STATE_TABLE]);
            require_free(client, &catalog.taken, names)?;
            if !catalog.exists() {
                client
                    .define(client.topology.create_database(&client.databases.graph), |it| it)
                    .await?;
                catalog = GraphCatalog::read(client).await?;
                if !catalog.exists() {
                    return Err(ClusterError::SeveralServers.into());
                }
            }
            if client.topology.has_keeper_tables() && !catalog.has_replicated_ddl() {
                let (database, engine) = (client.databases.graph.clone(), catalog.engine);
                return Err(ClusterError::UnreplicatedDatabase { database, engine }.into());
            }
            let (epoch, terms) = match Terms::newest(kind, &catalog) {
                Some(newest) => newest,
                None => (state::last_epoch(client, &catalog).await?, None),
            };
            if let Some(terms) =
                terms.as_ref().filter(|it| it.is_held(catalog.now) && it.holder != *holder)
            {
                let name = terms.holder.to_string();
                if started.elapsed() >= wait {
                    return Err(Error::Busy { holder: name });
                }
                if announced.replace(terms.holder.token) != Some(terms.holder.token) {
                    observer.observe(Event::Waiting { holder: &name });
                }
                tokio::time::sleep(POLL).await;
                continue;
            }
            let follows_unclean_exit =
                !catalog.tables.is_empty() && !terms.as_ref().is_some_and(|it| it.is_tidy);
            let is_half_updated = terms.as_ref().is_some_and(|it| it.is_half_updated).into();
            let unstopped =
                follows_unclean_exit.then(|| terms.and_then(|it| it.unstopped).unwrap_or(epoch));
            let epoch = epoch.saturating_add(1);
            let lease = Self {
                kind,
                client: client.clone(),
                holder: holder.clone(),
                epoch,
                duration,
                slots: Slots::new(kind, client, epoch),
                has_replicated_ddl: catalog.has_replicated_ddl(),
                clock: (catalog.now, Instant::now()),
                leaves_unclean: AtomicBool::new(false),
                follows_unclean_exit,
                is_half_updated,
            };
            if let Some(catalog) = lease.create_table(unstopped).await? {
                return Ok((lease, catalog));
            }
            // Whoever took that epoch shows in the next catalog, unless another server gives that.
            if missed.contains(&epoch) {
                if missed.len() >= MOST_MISSES {
                    return Err(ClusterError::SeveralServers.into());
                }
                tokio::time::sleep(POLL).await;
            } else {
                missed.clear();
            }
            missed.push(epoch);
        }
    }

    async fn create_table(&self, unstopped: Option<u32>) -> Result<Option<GraphCatalog>, Error> {
        let terms = Terms { unstopped, ..self.terms() }.comment();
        match self.client.execute(store::create_lease(&self.table(), terms)).await {
            Err(Error::Warehouse(error)) if error.code() == Some(TABLE_ALREADY_EXISTS) => {
                self.catch_up().await?;
                return Ok(None);
            }
            // It was dropped since we saw it, or this is another server.
            Err(Error::Warehouse(error)) if error.code() == Some(UNKNOWN_DATABASE) => {
                return Ok(None);
            }
            created => created?,
        };
        self.catch_up().await?;
        // Had we stalled, this epoch could have been used and dropped already.
        let catalog = GraphCatalog::read(&self.client).await?;
        let newest = epochs(self.kind, &catalog).map(|(epoch, _)| epoch).max().unwrap_or_default();
        let older = epochs(self.kind, &catalog).filter(|(epoch, _)| *epoch < newest);
        let older: Vec<_> = older.map(|(epoch, _)| self.kind.table(epoch)).collect();
        if let Some(drop) = store::drop_tables(&self.client.databases.graph, &older, false) {
            self.client.execute(drop).await?;
        }
        if newest != self.epoch {
            return Ok(None);
        }
        let Some(unstopped) = unstopped else { return Ok(Some(catalog)) };
        if self.kind == LeaseKind::Writer {
            let builder = Terms::newest(LeaseKind::Builder, &catalog).map(|(epoch, _)| epoch);
            self.drop_fences(|epoch| epoch < self.epoch && Some(epoch) != builder).await?;
        }
        // A statement outlives the client that sent it.
        Slots::new(self.kind, &self.client, unstopped).stop_all(&self.client).await?;
        match self.renew().await {
            // Stopping them outlasted the lease.
            Err(Error::LeaseLost) => return Ok(None),
            renewed => renewed?,
        }
        GraphCatalog::read(&self.client).await.map(Some)
    }

    /// A builder's lease. It has this one's epoch, so its stamps stay below those of every run that
    /// goes on meanwhile, and a path that such a run records counts as new to it. With `threads`, it uses
    /// no more of the server's than that.
    pub async fn lend(&self, threads: Option<u64>) -> Result<Self, Error> {
        let (kind, client, epoch) = (LeaseKind::Builder, self.client.clone(), self.epoch);
        let lease = Self {
            slots: threads.into_iter().fold(Slots::new(kind, &client, epoch), Slots::limited_to),
            holder: self.holder.clone(),
            leaves_unclean: AtomicBool::new(false),
            is_half_updated: AtomicBool::new(false),
            kind,
            client,
            ..*self
        };
        self.client.execute(store::create_lease(&lease.table(), lease.terms().comment())).await?;
        Ok(lease)
    }

    /// Whether these terms keep this holder out.
    pub fn is_barred_by(&self, terms: &Terms) -> bool {
        terms.is_held(self.now()) && terms.holder != self.holder
    }

    /// Stops what a builder may have left running, once its lease's table is dropped.
    pub async fn stop_builder(&self, epoch: u32) -> Result<(), Error> {
        self.drop_fences(|it| it == epoch).await?;
        Slots::new(LeaseKind::Builder, &self.client, epoch).stop_all(&self.client).await
    }

    /// Drops the fences of some earlier epochs. A holder creates a fence, renews its lease, and only then
    /// sends the DDL that needs the fence. So with its lease and these fences gone, none of its DDL can
    /// succeed.
    async fn drop_fences(&self, is_over: impl Fn(u32) -> bool) -> Result<(), Error> {
        let mut fences: Vec<_> =
            GraphCatalog::read(&self.client).await?.tables.into_keys().collect();
        fences.retain(|name| {
            fenced_name(name).is_some_and(|(stamp, _)| is_over((stamp >> 32) as u32))
        });
        if fences.is_empty() {
            return Ok(());
        }
        let drop = self.client.topology.drop(&self.client.databases.graph, &fences);
        self.client.define(drop, |it| it).await
    }

    /// A `Replicated` database makes one order of all DDL, but a replica may not have seen its end.
    /// Any other engine refuses this statement, also Cloud's `Shared`.
    async fn catch_up(&self) -> Result<(), Error> {
        if self.has_replicated_ddl {
            self.client.execute(store::catch_up(&self.client.databases.graph)).await?;
        }
        Ok(())
    }

    pub fn table(&self) -> TableRef {
        store::lease_table(&self.client.databases.graph, self.kind, self.epoch)
    }

    /// The server's time, in milliseconds.
    pub fn now(&self) -> i64 {
        self.clock.0.saturating_add(millis(self.clock.1.elapsed()))
    }

    /// Terms that expire one lease duration from now.
    fn terms(&self) -> Terms {
        let expires = self.now().saturating_add(millis(self.duration));
        let replica = self.client.warehouse().replica().map(Into::into);
        let (holder, is_half_updated) =
            (self.holder.clone(), self.is_half_updated.load(Ordering::Relaxed));
        Terms { holder, expires, is_tidy: false, is_half_updated, unstopped: None, replica }
    }

    async fn amend(&self, terms: Terms) -> Result<(), Error> {
        let (graph, table) = (&self.client.databases.graph, self.kind.table(self.epoch));
        let amend = store::set_comment(graph, &table, terms.comment());
        self.client.execute(amend).await.map(drop).map_err(|error| self.explain(error))
    }

    pub async fn renew(&self) -> Result<(), Error> {
        self.amend(self.terms()).await
    }

    /// Renews the lease until the work is `done`, and fails if it is lost. No renewal is in flight when
    /// it returns, since one that arrived after the release would undo that.
    pub async fn keep(&self, done: &CancellationToken) -> Result<(), Error> {
        while done.run_until_cancelled(tokio::time::sleep(self.duration / 3)).await.is_some() {
            if let Err(Error::LeaseLost) = self.renew().await {
                return Err(Error::LeaseLost);
            }
        }
        Ok(())
    }

    /// For a holder that only reads the graph: the next holder must still learn that a run died.
    pub fn leave_recovery_to_next(&self) {
        self.leaves_unclean.store(self.follows_unclean_exit, Ordering::Relaxed);
    }

    pub async fn release(&self, is_tidy: bool) -> Result<(), Error> {
        let is_tidy = is_tidy && !self.leaves_unclean.load(Ordering::Relaxed);
        self.amend(Terms { expires: 0, is_tidy, ..self.terms() }).await
    }

    /// Says that no work is under way, but keeps others out until the holder is back or the lease ends.
    pub async fn park(&self) -> Result<(), Error> {
        self.amend(Terms { is_tidy: true, ..self.terms() }).await
    }

    /// Turns the error for a missing lease table or fence into [`Error::LeaseLost`].
    pub fn explain(&self, error: Error) -> Error {
        match error.missing_table() {
            Some(said) if said.contains(self.kind.prefix()) || said.contains(FENCE) => {
                Error::LeaseLost
            }
            _ => error,
        }
    }

    /// Waits for a name under which a statement can be stopped.
    pub async fn slot(&self) -> Slot<'_> {
        self.slots.take().await
    }

    /// Stops this lease's statements on the server.
    pub async fn kill_own(&self) -> Result<(), Error> {
        self.slots.stop_all(&self.client).await
    }
}
