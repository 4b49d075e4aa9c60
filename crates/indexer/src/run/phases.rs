//! The outline of a turn. Each phase is a function of `sync` or `versions`, whose signature shows what it
//! reads and changes.

use ontograph_planner::Plan;

use crate::context::{Context, Mode, RetryState};
use crate::error::Error;
use crate::lake::{LakeCatalog, Snapshots};
use crate::options::{removers, select};
use crate::report::{Event, Problems, RunReport};
use crate::store::{
    GraphCatalog, Shard, TrackedState, detect_lost_writes, loans, note_young_parts, replicas,
};
use crate::sync::{
    Workload, consumer_lags, count_written, drop_abandoned_jobs, note_moves, observe_lake,
    purge_tombstones, record_paths, refresh_all, register_lake_repairs, repair_lake, unfit_values,
};
use crate::versions::erasure::{begin_erasure, hide_erased, purge_erased, review_leavers};
use crate::versions::{
    Builds, attach_leaving_tables, check_or_start_version, check_shard_layout, drop_retired_tables,
    finish_switch, hold_shrunken, plan_generations, prune, publish, replace_by, tighten_rules,
    update_access, update_foreign_rows,
};

pub(super) enum Ending {
    Done,
    /// What is erased has changed, and the plans with it.
    PlanAgain,
    /// This build is to be filled outside the writer's lease.
    Lend(Box<Plan>, Snapshots),
}

pub(super) async fn run_phases(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &mut LakeCatalog,
    shards: &mut Vec<Shard>,
    retry: &mut RetryState,
    report: &mut RunReport,
) -> Result<Ending, Error> {
    let writer = cx.writer;

    // 1. Check that this run may write here, and finish what an earlier one left half done.
    check_and_recover(cx, state, graph, shards).await?;
    begin_erasure(cx, state, graph, lake).await?;
    check_or_start_version(cx, state, graph, lake, shards).await?;
    tighten_rules(cx, state, graph).await?;

    // 2. Plan. A version that is about to be migrated is not worth the rebuild that `--full` asks for.
    let may_rebuild = !retry.has_begun_rebuild && report.outdated.is_none();
    let Builds { current, next, reason } =
        plan_generations(cx, state, graph, lake, shards, may_rebuild).await?;
    let plans: Vec<&Plan> = current.iter().chain(&next).collect();
    let Some(&plan) = plans.first() else { return Ok(Ending::Done) };
    let selected = &select(plan, &cx.options.only)?;
    select(plan, &cx.options.deferred_rollups)?;
    cx.options.accept_removals.iter().try_for_each(|name| removers(plan, name).map(drop))?;
    let warnings = plan.warnings.iter().map(ToString::to_string).collect();
    report.note(Problems { warnings, failures: Vec::new() });
    let defers = cx.options.defers_builds && current.is_some();
    report.has_deferred_build = defers && next.is_some();
    let next = next.as_ref().filter(|_| !defers);
    if next.is_some() && !retry.has_begun_rebuild {
        cx.observer.observe(Event::Rebuilding { reason: &reason });
    }

    // 3. Observe the lake. The logs are saved before any work relies on them.
    register_lake_repairs(cx, state);
    let mut snapshots = observe_lake(cx, state, graph, lake, &plans, selected).await?;
    writer.save_state(state).await?;
    retry.has_begun_rebuild |= next.is_some();
    drop_retired_tables(cx, state, graph).await?;
    drop_abandoned_jobs(cx, state).await?;

    // 4. Record paths, and hide what is erased. Then update the rows that others write, and the lake's
    //    own tables.
    report.note(record_paths(cx, state, plan).await?);
    if review_leavers(cx, state, graph, retry, plan).await? {
        return Ok(Ending::PlanAgain);
    }
    hide_erased(cx, state, graph).await?;
    report.note(update_foreign_rows(cx, state, graph).await?);
    let (repaired, problems) = repair_lake(cx, state, graph, plan).await?;
    report.note(problems);
    if !repaired.is_empty() {
        snapshots = observe_lake(cx, state, graph, lake, &plans, selected).await?;
        writer.save_state(state).await?;
    }

    // 5. Most of the work on a build that readers do not see is done between turns.
    let is_migrating = matches!(cx.mode, Mode::Prepare { .. } | Mode::Publish { .. })
        && state.head.published != Some(cx.version());
    let unseen = next.or(current.as_ref().filter(|_| is_migrating));
    if let Some(unseen) = unseen.filter(|_| !cx.is_partial() && loans::is_possible(writer, state))
        && retry.rounds.call_for_another()
    {
        report.written = repaired;
        return Ok(Ending::Lend(Box::new(unseen.clone()), snapshots));
    }

    // 6. Refresh the next build and switch to it, or else refresh the current one. What has just failed
    //    in a round is not tried again.
    let (work, mut rebuilt) = (&Workload { lake, snapshots: &snapshots, selected }, None);
    let mut failed = Some(retry.rounds.problems.clone()).filter(|it| !it.failures.is_empty());
    if let Some(next) = next.filter(|_| current.is_none() || !cx.is_partial()) {
        report.note(match failed.take() {
            Some(problems) => problems,
            None => refresh_all(cx, state, graph, retry, work, next).await?,
        });
        let (has_switched, problems) =
            replace_by(cx, state, graph, retry, current.as_ref(), next, report.has_failures())
                .await?;
        report.note(problems);
        rebuilt = has_switched.then_some(next);
    }
    if let Some(current) = current.as_ref().filter(|_| rebuilt.is_none()) {
        report.note(match failed.filter(|_| is_migrating) {
            Some(problems) => problems,
            None => refresh_all(cx, state, graph, retry, work, current).await?,
        });
    }
    let built = rebuilt.or(current.as_ref());
    if let Some((built, (version, shown))) = built.zip(state.shown())
        && is_migrating
        && !report.has_failures()
    {
        report.note(hold_shrunken(cx, &cx.layout_of(version, shown.number), built).await?);
    }
    report.note(purge_erased(cx, state, graph, lake, retry).await?);

    // 7. Publish, and count what was written.
    let (problems, written) = tokio::join!(
        publish(cx, state, graph, lake, built, report.has_failures()),
        count_written(cx, retry, built, report.has_failures()),
    );
    report.note(problems?);
    report.written = written?;

    // 8. Purge tombstones if that is due.
    if let Some(plan) = built {
        note_moves(cx, state, graph, retry, plan).await?;
        report.note(purge_tombstones(cx, state, retry, plan).await?);
        (report.lags, report.unfit) = (consumer_lags(plan, state), unfit_values(plan, state));
    }
    report.written.extend(repaired);
    writer.save_state(state).await?;

    // 9. Drop what no build needs, and bring the tenants' access up to date.
    drop_retired_tables(cx, state, graph).await?;
    if matches!(cx.mode, Mode::Publish { prunes: true } | Mode::Finish) {
        let (pruned, problems) = prune(cx, state, graph).await?;
        report.pruned = pruned;
        report.note(problems);
    }
    writer.save_state(state).await?;
    note_young_parts(writer, graph, shards, cx.mode == Mode::Index && !retry.has_purged).await?;
    update_access(cx, state, graph, report.has_failures()).await?;
    Ok(Ending::Done)
}

async fn check_and_recover(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    shards: &[Shard],
) -> Result<(), Error> {
    let writer = cx.writer;
    if matches!(cx.mode, Mode::Repair | Mode::Finish | Mode::Erase) && state.versions.is_empty() {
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
