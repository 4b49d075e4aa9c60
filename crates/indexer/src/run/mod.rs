//! A run, as turns under the writer's lease. Most runs take one. One that fills a build which readers do
//! not see does that between its turns, under a [builder's](crate::store::loans).

mod phases;

use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::time::Instant;

use ontograph_ontology::SchemaVersion;
use ontograph_planner::Plan;

use crate::attempt::{Parting, Retries, holding, under_lease};
use crate::context::{Context, Mode, RetryState};
use crate::error::Error;
use crate::lake::{LakeCatalog, Snapshots};
use crate::options::{IndexOptions, select};
use crate::report::{Observer, RunReport};
use crate::spec::GraphSpec;
use crate::store::{GraphCatalog, Shard, State, TrackedState, Writer, loans};
use crate::sync::{Workload, refresh_all, vitals};
use crate::versions::{Predecessor, find_predecessor};
use phases::{Ending, run_phases};

/// What is to follow a turn.
enum Next {
    Nothing,
    Turn,
    /// A turn, once another run's builder is done.
    Waiting,
    Round(Box<Round>),
}

/// What a builder needs to fill the build that it was lent.
struct Round {
    builder: Writer,
    spec: GraphSpec,
    state: TrackedState,
    graph: GraphCatalog,
    lake: LakeCatalog,
    snapshots: Snapshots,
    plan: Plan,
}

/// Boxed, since callers that chain runs would otherwise hold several large futures on the stack.
pub(crate) fn run(
    spec: &GraphSpec,
    mode: Mode,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Pin<Box<impl Future<Output = Result<RunReport, Error>>>> {
    Box::pin(take_turns(spec, mode, options, observer))
}

/// A transient error starts the whole run again under a new lease, so a retry and the recovery from a
/// crash are the same code.
async fn take_turns(
    spec: &GraphSpec,
    mode: Mode,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<RunReport, Error> {
    options.check()?;
    spec.databases.check()?;
    let (client, holder) = (spec.client().needing(spec.names()), options.holder());
    let (mut retry, mut retries) = (RetryState::default(), Retries::new(options, observer));
    loop {
        let turns = async {
            // Before the lease, which would create the graph's database.
            crate::lake::postgres::check_login(&client).await?;
            let mut whole = RunReport::default();
            loop {
                let work = async |writer: &Writer, graph| {
                    Box::pin(take_turn(spec, mode, options, observer, writer, graph, &mut retry))
                        .await
                };
                let (mut report, next) =
                    Box::pin(under_lease(&client, &holder, options, observer, work)).await?;
                report.follow(whole);
                match next {
                    Next::Nothing => return Ok(report),
                    Next::Turn => {}
                    Next::Waiting => retries.await_builder(&client).await?,
                    Next::Round(round) => {
                        Box::pin(fill(*round, mode, options, observer, &mut retry)).await?
                    }
                }
                whole = report;
            }
        };
        let outcome: Result<RunReport, Error> = turns.await;
        let error = match &outcome {
            Ok(report) => report.failures().map(|it| &it.error).find(|it| it.is_transient()),
            Err(error) => Some(error),
        };
        if !retries.wait_after(error).await? {
            return outcome.map(|report| RunReport { cost: client.cost(), ..report });
        }
        retry.rounds = Default::default();
    }
}

/// Reads the state and the catalogs, chooses the ontology to work with, and runs the phases.
async fn take_turn(
    spec: &GraphSpec,
    mode: Mode,
    options: &IndexOptions,
    observer: &dyn Observer,
    writer: &Writer,
    mut graph: GraphCatalog,
    retry: &mut RetryState,
) -> Result<(RunReport, Next), Error> {
    let client = &writer.client;
    let (state, mut lake, mut shards) = tokio::try_join!(
        State::load(client, &graph),
        LakeCatalog::read(client),
        Shard::all(client)
    )?;
    let mut state = TrackedState::from(state);
    loans::settle(writer, &mut state, &mut graph).await?;
    retry.first_stamp.get_or_insert_with(|| writer.stamp());

    let mut report = RunReport::default();
    let predecessor = find_predecessor(spec, mode, options, client, &state, &graph).await?;
    if let Some(Predecessor { version, reason_to_stay, .. }) = &predecessor {
        report.warnings.extend(reason_to_stay.clone());
        report.outdated = reason_to_stay.is_none().then_some(*version);
    }
    let spec = predecessor.as_ref().map_or(spec, |it| &it.spec);
    let cx = Context { spec, mode, options, observer, writer, ontologies: Default::default() };
    if state.lent().is_some() && !cx.tolerates_builder() {
        writer.lease.leave_recovery_to_next();
        return Ok((report, Next::Waiting));
    }

    let before = state.head.published.map(SchemaVersion);
    let ending = Box::pin(run_phases(
        &cx,
        &mut state,
        &mut graph,
        &mut lake,
        &mut shards,
        retry,
        &mut report,
    ))
    .await?;
    writer.lease.is_half_updated.store(state.is_half_updated(), Ordering::Relaxed);
    report.versions = (before, state.head.published.map(SchemaVersion));
    report.rebuilt = state.current(cx.version()).map(|it| it.rebuilt.clone()).unwrap_or_default();
    // To verify one of those would be to run the same statement again.
    report.rebuilt.retain(|name| !retry.aggregated.contains(name));
    (report.moved, report.vitals) = (retry.moved.load(Ordering::Relaxed), vitals(&state));
    if !matches!(ending, Ending::Done) {
        // The consumers of the build that readers see have not had their turn.
        writer.lease.leave_recovery_to_next();
    }
    let next = match ending {
        Ending::Done => Next::Nothing,
        Ending::PlanAgain => Next::Turn,
        Ending::Lend(plan, snapshots) => {
            let builder = loans::lend(writer, &mut state, &graph, plan.layout.generation).await?;
            let (spec, plan) = (spec.clone(), *plan);
            Next::Round(Box::new(Round { builder, spec, state, graph, lake, snapshots, plan }))
        }
    };
    Ok((report, next))
}

/// Brings the build up to date with the lake as the last turn saw it.
async fn fill(
    round: Round,
    mode: Mode,
    options: &IndexOptions,
    observer: &dyn Observer,
    retry: &mut RetryState,
) -> Result<(), Error> {
    let Round { builder, spec, mut state, graph, lake, snapshots, plan } = round;
    let cx = Context {
        spec: &spec,
        mode,
        options,
        observer,
        writer: &builder,
        ontologies: Default::default(),
    };
    let (started, selected) = (Instant::now(), select(&plan, &[])?);
    let filling = async {
        let work = Workload { lake: &lake, snapshots: &snapshots, selected: &selected };
        retry.rounds.problems = refresh_all(&cx, &mut state, &graph, retry, &work, &plan).await?;
        builder.save_state(&mut state).await
    };
    holding(&builder.lease, options, Parting::Park, filling).await?;
    retry.rounds.durations.push(started.elapsed());
    Ok(())
}
