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
use crate::attempt::{CLEANUP_TIMEOUT, Parting, Retries, holding, under_lease};
use crate::client::{Client, Request};
use crate::error::{ClusterError, Error, Failure};
use crate::lake::LakeCatalog;
use crate::options::IndexOptions;
use crate::report::{Event, Observer, PastVerification};
use crate::spec::GraphSpec;
use crate::store::{
    Consumer, GraphCatalog, Holder, Shard, State, TrackedState, Writer, identities, loans,
};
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
        match outcome {
            Ok(Some(found)) => return Ok(Verification { cost: client.cost(), ..found }),
            Ok(None) => retries.await_builder(&client).await?,
            Err(error) if retries.wait_after(Some(&error)).await? => {}
            Err(error) => return Err(error),
        }
    }
}

/// Who verifies.
enum Turn {
    Done(Verification),
    /// A migration checks its build under a builder's lease, so that other runs can go on.
    Lent(Box<Writer>),
    /// Another run's builder is at work on the build.
    Busy,
}

/// `None` if it must wait for a builder.
async fn try_to_verify(
    spec: &GraphSpec,
    client: &Client,
    holder: &Holder,
    focus: Option<&BTreeSet<String>>,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<Option<Verification>, Error> {
    // Taking the lease would create a database under a mistyped name.
    if !GraphCatalog::read(client).await?.has(STATE_TABLE) {
        return Err(client.no_graph());
    }
    let epoch = AtomicU32::new(0);
    let verify = async |writer: &Writer| {
        let verification = verify_under_lease(spec, writer, focus, options, observer).await?;
        drop_scratch(&writer.client, |it| it == writer.lease.epoch).await?;
        Ok(verification)
    };
    let work = async |writer: &Writer, mut graph: GraphCatalog| {
        epoch.store(writer.lease.epoch, Ordering::Relaxed);
        writer.lease.leave_recovery_to_next();
        let mut state = TrackedState::from(State::load(&writer.client, &graph).await?);
        loans::settle(writer, &mut state, &mut graph).await?;
        if graph.tables.keys().any(|table| scratch_epoch(table).is_some()) {
            drop_scratch(&writer.client, |it| {
                it < writer.lease.epoch && !state.is_builders(it.into())
            })
            .await?;
        }
        let (version, is_shown) =
            (spec.ontology.version.0, state.head.published == Some(spec.ontology.version.0));
        match state.current(version).map(|it| it.number) {
            Some(number) if state.is_lent(number) => return Ok(Turn::Busy),
            Some(number) if !is_shown && loans::is_possible(writer, &state) => {
                return Ok(Turn::Lent(Box::new(
                    loans::lend(writer, &mut state, &graph, number).await?,
                )));
            }
            _ => {}
        }
        let found: Verification = verify(writer).await?;
        if is_shown && focus.is_none() && (found.failures.is_empty() || found.differences() > 0) {
            state.head.verification =
                Some(PastVerification { at: writer.lease.now(), differences: found.differences() });
        }
        writer.save_state(&mut state).await?;
        Ok(Turn::Done(found))
    };
    let outcome = match under_lease(client, holder, options, observer, work).await {
        Ok(Turn::Lent(builder)) => {
            holding(&builder.lease, options, Parting::Release, verify(&builder)).await.map(Some)
        }
        Ok(Turn::Done(found)) => Ok(Some(found)),
        Ok(Turn::Busy) => Ok(None),
        Err(error) => Err(error),
    };
    if outcome.is_err() {
        // If this fails too, the next run of any kind drops them.
        let epoch = epoch.into_inner();
        let _ = tokio::time::timeout(CLEANUP_TIMEOUT, drop_scratch(client, |it| it == epoch)).await;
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
    let warnings = inspection.warning().filter(|_| focus.is_none()).into_iter().collect();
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

/// Drops the scratch tables of the epochs that are over. A later one's, or a builder's, may be in use.
async fn drop_scratch(client: &Client, is_over: impl Fn(u32) -> bool) -> Result<(), Error> {
    let mut tables: Vec<_> = GraphCatalog::read(client).await?.tables.into_keys().collect();
    tables.retain(|table| scratch_epoch(table).is_some_and(&is_over));
    if let Some(drop) = store::drop_tables(&client.databases.graph, &tables, true) {
        client.execute(Request::from(drop).tuning("max_table_size_to_drop", 0)).await?;
    }
    Ok(())
}
