//! The outline of a run. Each phase is a function of `sync` or `versions`, whose signature shows what it
//! reads and changes.

use std::sync::atomic::Ordering;

use ontograph_ontology::SchemaVersion;
use ontograph_planner::Plan;

use crate::attempt::{Retries, under_lease};
use crate::context::{Context, Mode, RetryState};
use crate::error::Error;
use crate::lake::LakeCatalog;
use crate::options::{IndexOptions, select};
use crate::report::{Observer, RunReport};
use crate::spec::GraphSpec;
use crate::store::{
    GraphCatalog, Shard, State, TrackedState, Writer, detect_lost_writes, note_young_parts,
    replicas,
};
use crate::sync::{
    Workload, consumer_lags, count_written, drop_abandoned_jobs, observe_lake, purge_tombstones,
    record_paths, refresh_all, register_lake_repairs, repair_lake, unfit_values,
};
use crate::versions::{
    Predecessor, attach_leaving_tables, check_or_start_version, check_shard_layout,
    drop_retired_tables, find_predecessor, finish_switch, plan_generations, prune, publish,
    rebuild, tighten_rules, update_access, update_foreign_rows,
};

/// A transient error starts the whole run again under a new lease, so a retry and the recovery from a
/// crash are the same code.
pub(crate) async fn run(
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
        let work = async |writer: &Writer, graph| {
            Box::pin(try_run(spec, mode, options, observer, writer, graph, &mut retry)).await
        };
        let outcome = Box::pin(under_lease(&client, &holder, options, observer, work)).await;
        let error = match &outcome {
            Ok(report) => report.failures().map(|it| &it.error).find(|it| it.is_transient()),
            Err(error) => Some(error),
        };
        if !retries.wait_after(error).await? {
            return outcome.map(|report| RunReport { cost: client.cost(), ..report });
        }
    }
}

/// Reads the state and the catalogs, chooses the ontology to work with, and runs the phases.
async fn try_run(
    spec: &GraphSpec,
    mode: Mode,
    options: &IndexOptions,
    observer: &dyn Observer,
    writer: &Writer,
    mut graph: GraphCatalog,
    retry: &mut RetryState,
) -> Result<RunReport, Error> {
    let client = &writer.client;
    let (state, mut lake, mut shards) = tokio::try_join!(
        State::load(client, &graph),
        LakeCatalog::read(client),
        Shard::all(client)
    )?;
    let mut state = TrackedState::from(state);
    retry.first_stamp.get_or_insert_with(|| writer.stamp());

    let mut report = RunReport::default();
    let predecessor = find_predecessor(spec, mode, options, client, &state, &graph).await?;
    if let Some(Predecessor { version, reason_to_stay, .. }) = &predecessor {
        report.warnings.extend(reason_to_stay.clone());
        report.outdated = reason_to_stay.is_none().then_some(*version);
    }
    let spec = predecessor.as_ref().map_or(spec, |it| &it.spec);
    let cx = Context { spec, mode, options, observer, writer, ontologies: Default::default() };

    let before = state.head.published.map(SchemaVersion);
    run_phases(&cx, &mut state, &mut graph, &mut lake, &mut shards, retry, &mut report).await?;
    writer.lease.is_half_updated.store(state.is_half_updated(), Ordering::Relaxed);
    report.versions = (before, state.head.published.map(SchemaVersion));
    report.rebuilt = state.current(cx.version()).map(|it| it.rebuilt.clone()).unwrap_or_default();
    // To verify one of those would be to run the same statement again.
    report.rebuilt.retain(|name| !retry.aggregated.contains(name));
    report.moved = retry.moved.load(Ordering::Relaxed);
    Ok(report)
}

async fn run_phases(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &mut LakeCatalog,
    shards: &mut Vec<Shard>,
    retry: &mut RetryState,
    report: &mut RunReport,
) -> Result<(), Error> {
    let writer = cx.writer;

    // 1. Check that this run may write here, and finish what an earlier one left half done.
    check_and_recover(cx, state, graph, shards).await?;
    check_or_start_version(cx, state, graph, lake, shards).await?;
    tighten_rules(cx, state, graph).await?;

    // 2. Plan. A version that is about to be migrated is not worth the rebuild that `--full` asks for.
    let may_rebuild = !retry.has_switched && report.outdated.is_none();
    let (current, next) = plan_generations(cx, state, graph, lake, shards, may_rebuild).await?;
    let plans: Vec<&Plan> = current.iter().chain(&next).collect();
    let Some(&plan) = plans.first() else { return Ok(()) };
    let selected = &select(plan, &cx.options.only)?;
    select(plan, &cx.options.deferred_rollups)?;
    report.warnings.extend(plan.warnings.iter().map(ToString::to_string));

    // 3. Observe the lake. The logs are saved before any work relies on them.
    register_lake_repairs(cx, state);
    let mut snapshots = observe_lake(cx, state, graph, lake, &plans, selected).await?;
    writer.save_state(state).await?;
    drop_retired_tables(cx, state, graph).await?;
    drop_abandoned_jobs(cx, state).await?;

    // 4. Record paths. Then update the rows that others write, and the lake's own tables.
    report.note(record_paths(cx, state, plan).await?);
    report.note(update_foreign_rows(cx, state, graph).await?);
    let (repaired, problems) = repair_lake(cx, state, graph, plan).await?;
    report.note(problems);
    if !repaired.is_empty() {
        snapshots = observe_lake(cx, state, graph, lake, &plans, selected).await?;
        writer.save_state(state).await?;
    }

    // 5. Refresh the next build and switch to it, or else refresh the current one.
    let (work, mut rebuilt) = (&Workload { lake, snapshots: &snapshots, selected }, None);
    if let Some(next) = next.as_ref().filter(|_| current.is_none() || !cx.is_partial()) {
        let (has_switched, problems) =
            rebuild(cx, state, graph, retry, work, next, report.has_failures()).await?;
        report.note(problems);
        rebuilt = has_switched.then_some(next);
    }
    if let Some(current) = current.as_ref().filter(|_| rebuilt.is_none()) {
        report.note(refresh_all(cx, state, graph, retry, work, current).await?);
    }
    let built = rebuilt.or(current.as_ref());

    // 6. Publish, and count what was written.
    let (problems, written) = tokio::join!(
        publish(cx, state, graph, lake, built, report.has_failures()),
        count_written(cx, retry, built, report.has_failures()),
    );
    report.note(problems?);
    report.written = written?;

    // 7. Purge tombstones if that is due.
    if let Some(plan) = built {
        report.note(purge_tombstones(cx, state, retry, plan).await?);
        (report.lags, report.unfit) = (consumer_lags(plan, state), unfit_values(plan, state));
    }
    report.written.extend(repaired);
    writer.save_state(state).await?;

    // 8. Drop what no build needs, and bring the tenants' access up to date.
    drop_retired_tables(cx, state, graph).await?;
    if cx.mode == (Mode::Publish { prunes: true }) {
        let (pruned, problems) = prune(cx, state, graph).await?;
        report.pruned = pruned;
        report.note(problems);
    }
    writer.save_state(state).await?;
    note_young_parts(writer, graph, shards, cx.mode == Mode::Index && !retry.has_purged).await?;
    update_access(cx, state, graph, report.has_failures()).await
}

async fn check_and_recover(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    shards: &[Shard],
) -> Result<(), Error> {
    let writer = cx.writer;
    if cx.mode == Mode::Repair && state.versions.is_empty() {
        return Err(writer.client.no_graph());
    }
    check_shard_layout(cx, state, graph, shards).await?;
    writer.require_free(cx.spec.names())?;
    writer.create_shared_tables(graph).await?;
    replicas::catch_up(&writer.client, graph).await?;
    attach_leaving_tables(cx, state, graph).await?;
    detect_lost_writes(writer, state, graph, shards).await?;
    for version in state.versions.keys().copied().collect::<Vec<_>>() {
        finish_switch(cx, state, graph, version).await?;
    }
    Ok(())
}
