//! One writer at a time. Creating a table is atomic, so `ontograph_lease_<epoch>` elects one
//! holder. Every write reads that table, and fails once a successor has dropped it.

mod holder;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ontograph_planner::sql;
use serde::{Deserialize, Serialize};

pub(crate) use holder::Holder;

use crate::catalog::GraphCatalog;
use crate::client::Client;
use crate::{Error, Event, Observer, state};

const PREFIX: &str = "ontograph_lease_";
const POLL: Duration = Duration::from_millis(200);
const TABLE_ALREADY_EXISTS: u32 = 57;
const UNKNOWN_TABLE: u32 = 60;

/// The lease table's comment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub holder: Holder,
    /// By the server's clock, in milliseconds. 0 once it is released.
    expires: i64,
    /// The holder left no statement running and nothing half done.
    is_tidy: bool,
}

impl Terms {
    /// The newest lease's epoch, and its terms if they can be read.
    pub fn newest(catalog: &GraphCatalog) -> Option<(u32, Option<Self>)> {
        let (epoch, comment) = epochs(catalog).max()?;
        Some((epoch, serde_json::from_str(comment).ok()))
    }

    pub fn is_held(&self, now: i64) -> bool {
        self.expires > now && !self.holder.is_known_dead()
    }
}

fn epochs(catalog: &GraphCatalog) -> impl Iterator<Item = (u32, &str)> {
    let tables = catalog.tables.iter();
    tables.filter_map(|(name, table)| {
        Some((name.strip_prefix(PREFIX)?.parse().ok()?, table.comment.as_str()))
    })
}

#[derive(Debug)]
pub(crate) struct Lease {
    client: Client,
    holder: Holder,
    pub epoch: u32,
    duration: Duration,
    /// The server's time, and ours at that moment.
    clock: (i64, Instant),
    /// The run before may have left work half done.
    pub follows_untidy: bool,
    /// This one leaves that work to the next.
    leaves_untidy: AtomicBool,
}

impl Lease {
    /// Returns the graph's tables too, as they are once no one else can change them.
    pub async fn acquire(
        client: &Client,
        holder: &Holder,
        duration: Duration,
        wait: Duration,
        observer: &dyn Observer,
    ) -> Result<(Self, GraphCatalog), Error> {
        let (started, mut announced) = (Instant::now(), None);
        loop {
            let catalog = GraphCatalog::read(client).await?;
            let (epoch, terms) = match Terms::newest(&catalog) {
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
            if !catalog.exists {
                let database = sql::name(&client.databases.graph);
                client.execute(format!("CREATE DATABASE IF NOT EXISTS {database}")).await?;
            }
            let lease = Self {
                client: client.clone(),
                holder: holder.clone(),
                epoch: epoch.saturating_add(1),
                duration,
                clock: (catalog.now, Instant::now()),
                follows_untidy: !catalog.tables.is_empty() && !terms.is_some_and(|it| it.is_tidy),
                leaves_untidy: AtomicBool::new(false),
            };
            if let Some(catalog) = lease.claim().await? {
                return Ok((lease, catalog));
            }
        }
    }

    async fn claim(&self) -> Result<Option<GraphCatalog>, Error> {
        let terms = self.terms(self.expiry(), false);
        let create =
            format!("CREATE TABLE {} (held UInt8) ENGINE = Null COMMENT {terms}", self.table());
        match self.client.execute(create).await {
            Err(Error::Warehouse(error)) if error.code() == Some(TABLE_ALREADY_EXISTS) => {
                return Ok(None);
            }
            created => created?,
        };
        // Had we stalled, this epoch could have been used and dropped already.
        let catalog = GraphCatalog::read(&self.client).await?;
        let newest = epochs(&catalog).map(|(epoch, _)| epoch).max().unwrap_or_default();
        let older = epochs(&catalog).filter(|(epoch, _)| *epoch < newest);
        let older: Vec<_> = older.map(|(epoch, _)| self.table_of(epoch)).collect();
        if !older.is_empty() {
            self.client.execute(format!("DROP TABLE IF EXISTS {}", sql::list(older))).await?;
        }
        if newest != self.epoch {
            return Ok(None);
        }
        if !self.follows_untidy {
            return Ok(Some(catalog));
        }
        // A statement outlives the client that sent it.
        self.kill("<").await?;
        GraphCatalog::read(&self.client).await.map(Some)
    }

    /// Quoted, and with its database.
    pub fn table(&self) -> String {
        self.table_of(self.epoch)
    }

    fn table_of(&self, epoch: u32) -> String {
        sql::table(&self.client.databases.graph, format!("{PREFIX}{epoch}"))
    }

    /// The server's time, in milliseconds.
    pub fn now(&self) -> i64 {
        self.clock.0.saturating_add(millis(self.clock.1.elapsed()))
    }

    fn expiry(&self) -> i64 {
        self.now().saturating_add(millis(self.duration))
    }

    fn terms(&self, expires: i64, is_tidy: bool) -> String {
        let terms = Terms { holder: self.holder.clone(), expires, is_tidy };
        sql::text(serde_json::to_string(&terms).unwrap_or_default())
    }

    async fn amend(&self, terms: String) -> Result<(), Error> {
        let amended =
            self.client.execute(format!("ALTER TABLE {} MODIFY COMMENT {terms}", self.table()));
        amended.await.map(drop).map_err(|error| self.explain(error))
    }

    pub async fn renew(&self) -> Result<(), Error> {
        self.amend(self.terms(self.expiry(), false)).await
    }

    /// Renews it for as long as it is polled, and ends only if it is lost.
    pub async fn keep(&self) -> Error {
        loop {
            tokio::time::sleep(self.duration / 3).await;
            if let Err(Error::LeaseLost) = self.renew().await {
                return Error::LeaseLost;
            }
        }
    }

    /// For a holder that only reads the graph: the next must still learn of a run that died.
    pub fn tidies_nothing(&self) {
        self.leaves_untidy.store(self.follows_untidy, Ordering::Relaxed);
    }

    pub async fn release(&self, is_tidy: bool) -> Result<(), Error> {
        let is_tidy = is_tidy && !self.leaves_untidy.load(Ordering::Relaxed);
        self.amend(self.terms(0, is_tidy)).await
    }

    /// Turns the failure of a fenced statement into what it means.
    pub fn explain(&self, error: Error) -> Error {
        match &error {
            Error::Warehouse(cause)
                if cause.code() == Some(UNKNOWN_TABLE) && cause.to_string().contains(PREFIX) =>
            {
                Error::LeaseLost
            }
            _ => error,
        }
    }

    fn query_prefix(&self) -> String {
        format!("ontograph:{}:", self.client.databases.graph)
    }

    pub fn query_id(&self, number: u64) -> String {
        format!("{}{}:{number}", self.query_prefix(), self.epoch)
    }

    /// Stops this lease's statements on the server.
    pub async fn kill_own(&self) -> Result<(), Error> {
        self.kill("=").await
    }

    /// Waits until the statements whose epoch compares so with ours have ended.
    async fn kill(&self, comparison: &str) -> Result<(), Error> {
        let kill = format!(
            "KILL QUERY WHERE startsWith(query_id, {}) \
             AND toUInt64OrNull(splitByChar(':', query_id)[-2]) {comparison} {} SYNC",
            sql::text(self.query_prefix()),
            self.epoch,
        );
        self.client.execute(kill).await.map(drop)
    }
}

pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
