//! Computes the graph again from the lake ([`expect`]), [`compare`]s the two, and sets aside what
//! is only [`pending`].

mod compare;
mod expect;
mod pending;
mod report;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::{StreamExt, stream};
use ontograph_ontology::Ontology;
use ontograph_planner::emit::store;
use ontograph_planner::names::STATE_TABLE;
use ontograph_planner::names::layout::scratch_epoch;
use ontograph_planner::{Plan, Scratch};
use serde::de::DeserializeOwned;
use sql::{Insert, LakeUse, Select};

use super::{Inspection, SCANS_AT_ONCE, inspect};
use crate::attempt::{CLEANUP_TIMEOUT, Retries, under_lease};
use crate::client::{Client, Request};
use crate::error::{ClusterError, Error, Failure};
use crate::lake::LakeCatalog;
use crate::options::IndexOptions;
use crate::report::{Event, Observer};
use crate::spec::GraphSpec;
use crate::store::{Consumer, GraphCatalog, Holder, Shard, State, Writer, identities};
use compare::{compare_rollups, compare_types};
use expect::compute_expected;

pub use report::{Verification, Verified};

/// What the steps of a verification read.
struct Verifier<'a> {
    ontology: &'a Ontology,
    options: &'a IndexOptions,
    observer: &'a dyn Observer,
    writer: &'a Writer,
    graph: &'a GraphCatalog,
    lake: &'a LakeCatalog,
    state: &'a State,
    plan: &'a Plan,
    scratch: Scratch<'a>,
}

/// What could not be checked.
#[derive(Default)]
struct Unchecked {
    failures: Vec<Failure>,
    /// The node types and relationships that declare a source which could not be read.
    unread: BTreeSet<String>,
}

impl Unchecked {
    /// Records an error that concerns one type, and returns one that ends the try.
    fn fail(&mut self, name: &str, error: Error) -> Result<(), Error> {
        if error.ends_the_run() || error.is_transient() {
            return Err(error);
        }
        self.failures.push(Failure { consumer: name.to_owned(), error });
        Ok(())
    }
}

pub(crate) async fn verify(
    spec: &GraphSpec,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<Verification, Error> {
    verify_only(&spec.for_shown_graph().await?, None, options, observer).await
}

/// With a `focus`, only what those consumers write.
pub(crate) async fn verify_only(
    spec: &GraphSpec,
    focus: Option<&BTreeSet<String>>,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<Verification, Error> {
    options.check()?;
    let (client, holder) = (spec.client(), options.holder());
    let mut retries = Retries::new(options, observer);
    loop {
        let outcome = try_to_verify(spec, &client, &holder, focus, options, observer).await;
        if !retries.wait_after(outcome.as_ref().err()).await? {
            return outcome.map(|it| Verification { cost: client.cost(), ..it });
        }
    }
}

async fn try_to_verify(
    spec: &GraphSpec,
    client: &Client,
    holder: &Holder,
    focus: Option<&BTreeSet<String>>,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<Verification, Error> {
    // Taking the lease would create a database under a mistyped name.
    if !GraphCatalog::read(client).await?.has(STATE_TABLE) {
        return Err(client.no_graph());
    }
    let epoch = AtomicU32::new(0);
    let work = async |writer: &Writer, _| {
        epoch.store(writer.lease.epoch, Ordering::Relaxed);
        writer.lease.leave_recovery_to_next();
        let verification = verify_under_lease(spec, writer, focus, options, observer).await?;
        drop_scratch(&writer.client, writer.lease.epoch).await?;
        Ok(verification)
    };
    let outcome = under_lease(client, holder, options, observer, work).await;
    if outcome.is_err() {
        // If this fails too, the next run of any kind drops them.
        let _ =
            tokio::time::timeout(CLEANUP_TIMEOUT, drop_scratch(client, epoch.into_inner())).await;
    }
    outcome
}

async fn verify_under_lease(
    spec: &GraphSpec,
    writer: &Writer,
    focus: Option<&BTreeSet<String>>,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<Verification, Error> {
    let inspection = inspect(spec, &writer.client).await?;
    let Inspection { graph, lake, state, plan } = &inspection;
    if let Some(build) = state.current(spec.ontology.version.0) {
        // Otherwise the rebuild of `verify --fix` would move the graph to other shards.
        writer.client.require_layout(&build.shard_layout, false).await?;
        if build.shards != identities(&Shard::all(&writer.client).await?) {
            return Err(ClusterError::OtherShards.into());
        }
    }
    let focused = focus.map(|names| plan.focused_on(names));
    let plan = focused.as_ref().unwrap_or(plan);
    if graph.tables.keys().any(|table| scratch_epoch(table).is_some()) {
        drop_scratch(&writer.client, writer.lease.epoch).await?;
    }
    let verifier = &Verifier {
        ontology: &spec.ontology,
        options,
        observer,
        writer,
        graph,
        lake,
        state,
        plan,
        scratch: Scratch::new(plan, state.head.generations + 1, writer.lease.epoch),
    };
    let (mut types, mut unchecked) = (Vec::new(), Unchecked::default());
    if let Some(reason) = verifier.obstacle().await? {
        unchecked.fail(&plan.layout.database, Error::Unverifiable(reason))?;
    } else {
        compute_expected(verifier, &mut unchecked).await?;
        types = compare_types(verifier, &mut unchecked).await?;
        types.extend(compare_rollups(verifier, &mut unchecked).await?);
    }
    // A migration knows which version it checks.
    let unseen = inspection.warning().filter(|_| focus.is_none());
    let warnings = plan.warnings.iter().map(ToString::to_string).chain(unseen).collect();
    Ok(Verification { types, failures: unchecked.failures, warnings, ..Verification::default() })
}

impl Verifier<'_> {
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
        self.state.consumer(self.plan.layout.generation, name)
    }

    /// Returns the rows written.
    async fn insert(&self, insert: &Insert) -> Result<u64, Error> {
        let statement = self.writer.statement(insert, &[("stamp", self.writer.stamp())]);
        self.writer.execute(statement).await
    }

    async fn fetch<T: DeserializeOwned>(&self, query: Select) -> Result<Vec<T>, Error> {
        self.writer.fetch(self.writer.client.statement(query, LakeUse::None)).await
    }

    /// Runs one step's work a few at a time, reports its progress, and returns the outcomes in order.
    /// All of it runs to its end even if some fails, so that nothing is left running.
    async fn run_step<T>(&self, step: &str, work: Vec<impl Future<Output = T>>) -> Vec<T> {
        let total = work.len() as u64;
        let numbered: Vec<_> =
            work.into_iter().enumerate().map(|(at, it)| async move { (at, it.await) }).collect();
        let mut working = stream::iter(numbered).buffer_unordered(SCANS_AT_ONCE);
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

/// Drops the scratch tables of this epoch and earlier ones. A later epoch's may be in use.
async fn drop_scratch(client: &Client, epoch: u32) -> Result<(), Error> {
    let mut tables: Vec<_> = GraphCatalog::read(client).await?.tables.into_keys().collect();
    tables.retain(|table| scratch_epoch(table).is_some_and(|it| it <= epoch));
    if let Some(drop) = store::drop_tables(&client.databases.graph, &tables, true) {
        client.execute(Request::from(drop).tuning("max_table_size_to_drop", 0)).await?;
    }
    Ok(())
}
