//! Compares the graph with what the lake says it should be.

mod backlog;
mod compare;
mod expect;
mod report;
mod rollups;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use ontograph_ontology::Ontology;
use ontograph_planner::meaning::inheritance;
use ontograph_planner::{Plan, Scratch};
use ontograph_warehouse::Statement;
use serde::de::DeserializeOwned;
use sql::{Insert, LakeUse};

pub use report::{Verification, Verified};

use crate::catalog::{GraphCatalog, LakeCatalog, Shard, identities};
use crate::client::Client;
use crate::indexer::under_lease;
use crate::inspection::Inspection;
use crate::lease::Holder;
use crate::state::{Consumer, State};
use crate::writer::Writer;
use crate::{ClusterError, Error, Event, Failure, IndexOptions, Indexer, Observer};

/// A statement over a large source takes about a gigabyte before it spills.
const SIDE_BY_SIDE: usize = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// How long a try that failed may take to drop its tables.
const PARTING: Duration = Duration::from_secs(10);

struct Check<'a> {
    ontology: &'a Ontology,
    options: &'a IndexOptions,
    observer: &'a dyn Observer,
    writer: &'a Writer,
    graph: &'a GraphCatalog,
    lake: &'a LakeCatalog,
    state: &'a State,
    plan: &'a Plan,
    scratch: Scratch<'a>,
    failures: Vec<Failure>,
    /// The node types and relationships that declare a source which could not be read.
    unread: BTreeSet<String>,
}

impl Indexer {
    /// Computes the graph again from the lake, without the ledger, and compares the two. It holds
    /// the lease, and writes only scratch tables. Of `options`, only the limits apply.
    pub async fn verify(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Verification, Error> {
        self.for_shown_graph().await?.verify_only(None, options, observer).await
    }

    /// With a `focus`, only what those consumers write.
    pub(crate) async fn verify_only(
        &self,
        focus: Option<&BTreeSet<String>>,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Verification, Error> {
        options.check()?;
        let (client, holder) = (self.client(), options.holder());
        let (mut backoff, mut retries) = (FIRST_BACKOFF, options.retries);
        loop {
            match self.try_to_verify(&client, &holder, focus, options, observer).await {
                Err(error) if error.is_transient() && retries > 0 => {
                    observer.observe(Event::Retrying { error: &error, after: backoff });
                }
                outcome => return outcome.map(|it| Verification { cost: client.cost(), ..it }),
            }
            let pause = options.cancel.run_until_cancelled(tokio::time::sleep(backoff));
            pause.await.ok_or(Error::Interrupted)?;
            (backoff, retries) = ((backoff * 2).min(LONGEST_BACKOFF), retries - 1);
        }
    }

    async fn try_to_verify(
        &self,
        client: &Client,
        holder: &Holder,
        focus: Option<&BTreeSet<String>>,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Verification, Error> {
        // Taking the lease would create a database under a mistyped name.
        if !GraphCatalog::read(client).await?.has(crate::state::TABLE) {
            return Err(Error::NoGraph { database: client.databases.graph.clone() });
        }
        let epoch = AtomicU32::new(0);
        let work = async |writer: &Writer, _| {
            epoch.store(writer.lease.epoch, Ordering::Relaxed);
            writer.lease.tidies_nothing();
            let verification = self.check(writer, focus, options, observer).await?;
            drop_scratch(&writer.client, writer.lease.epoch).await?;
            Ok(verification)
        };
        let outcome = under_lease(client, holder, options, observer, work).await;
        if outcome.is_err() {
            // If this fails too, the next run of any kind drops them.
            let _ = tokio::time::timeout(PARTING, drop_scratch(client, epoch.into_inner())).await;
        }
        outcome
    }

    async fn check(
        &self,
        writer: &Writer,
        focus: Option<&BTreeSet<String>>,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Verification, Error> {
        let inspection = self.inspect(&writer.client).await?;
        let Inspection { graph, lake, state, plan } = &inspection;
        if let Some(build) = state.current(self.ontology.version.0) {
            // Or else a rebuild that was meant to mend the graph would move it.
            build.placement.admit(&writer.client.survey().await?.placement, false)?;
            if build.shards != identities(&Shard::all(&writer.client).await?) {
                return Err(ClusterError::OtherShards.into());
            }
        }
        let focused = focus.map(|names| inheritance::focused_on(plan, names));
        let plan = focused.as_ref().unwrap_or(plan);
        if graph.tables.keys().any(|table| Scratch::epoch_of(table).is_some()) {
            drop_scratch(&writer.client, writer.lease.epoch).await?;
        }
        let mut check = Check {
            ontology: &self.ontology,
            options,
            observer,
            writer,
            graph,
            lake,
            state,
            plan,
            scratch: Scratch::new(plan, state.head.generations + 1, writer.lease.epoch),
            failures: Vec::new(),
            unread: BTreeSet::new(),
        };
        let mut types = Vec::new();
        if let Some(reason) = check.obstacle().await? {
            check.fail(&plan.layout.database, Error::Unverifiable(reason))?;
        } else {
            check.expect().await?;
            types = check.compare().await?;
            types.extend(check.compare_rollups().await?);
        }
        // A migration knows which version it checks.
        let unseen = inspection.warning().filter(|_| focus.is_none());
        let warnings = plan.warnings.iter().map(ToString::to_string).chain(unseen).collect();
        Ok(Verification { types, failures: check.failures, warnings, ..Verification::default() })
    }
}

impl Check<'_> {
    /// Why the graph's tables are not those of this plan.
    async fn obstacle(&self) -> Result<Option<&'static str>, Error> {
        let Some(version) = self.state.versions.get(&self.ontology.version.0) else {
            return Ok(None);
        };
        Ok(match &version.current {
            _ if !version.switching.is_empty() => {
                Some("a rebuild stopped while it exchanged the tables")
            }
            Some(build) if !build.serves(&self.writer.client, self.ontology).await? => {
                Some("it was built from another ontology")
            }
            _ => None,
        })
    }

    fn record(&self, name: &str) -> Option<&Consumer> {
        self.state.consumers.get(&(self.plan.layout.generation, name.to_owned()))
    }

    /// Notes what holds up only one thing, and returns what ends the try.
    fn fail(&mut self, name: &str, error: Error) -> Result<(), Error> {
        if error.ends_the_run() || error.is_transient() {
            return Err(error);
        }
        self.failures.push(Failure { consumer: name.to_owned(), error });
        Ok(())
    }

    /// Returns the rows written.
    async fn insert(&self, insert: &Insert) -> Result<u64, Error> {
        let statement = self.writer.statement(insert, &[("stamp", self.writer.stamp())]);
        self.writer.execute(statement).await
    }

    async fn fetch<T: DeserializeOwned>(&self, query: String) -> Result<Vec<T>, Error> {
        self.writer.fetch(self.writer.client.statement(query, LakeUse::None)).await
    }

    /// The outcomes, in order. Each is let end even if another fails, so that none is left running.
    async fn side_by_side<T>(&self, step: &str, work: Vec<impl Future<Output = T>>) -> Vec<T> {
        let total = work.len() as u64;
        let numbered: Vec<_> =
            work.into_iter().enumerate().map(|(at, it)| async move { (at, it.await) }).collect();
        let mut working = stream::iter(numbered).buffer_unordered(SIDE_BY_SIDE);
        let mut outcomes = Vec::new();
        self.observer.observe(Event::Verifying { step, done: 0, total });
        while let Some(outcome) = working.next().await {
            outcomes.push(outcome);
            self.observer.observe(Event::Verifying { step, done: outcomes.len() as u64, total });
        }
        outcomes.sort_by_key(|(at, _)| *at);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }
}

/// Those of this epoch and the earlier ones. A later one's may be in use.
async fn drop_scratch(client: &Client, epoch: u32) -> Result<(), Error> {
    let graph = GraphCatalog::read(client).await?;
    let tables = graph.tables.keys();
    let tables = tables.filter(|table| Scratch::epoch_of(table).is_some_and(|it| it <= epoch));
    let tables = sql::list(tables.map(|table| sql::table(&client.databases.graph, table)));
    if !tables.is_empty() {
        let statement = Statement::new(format!("DROP TABLE IF EXISTS {tables} SYNC"));
        client.execute(statement.tuning("max_table_size_to_drop", 0)).await?;
    }
    Ok(())
}
