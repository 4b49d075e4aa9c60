//! Refreshes the definitions of one build, a few at a time, and then its rollups.

use futures_util::{StreamExt, stream};
use ontograph_planner::emit::store;
use ontograph_planner::{Definition, Plan};

use super::CONSUMERS_AT_ONCE;
use super::misfit::{needs_rebuild, reason_to_rebuild};
use super::observe::{confirm_snapshots, has_empty_source};
use super::paths::{history_changed, last_path_change};
use super::refresh::{Refresh, refresh_definition};
use super::rollups::refresh_rollups;
use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::lake::{LakeCatalog, Snapshot, Snapshots};
use crate::report::Problems;
use crate::store::{Consumer, GraphCatalog, State, TrackedState};

/// What a run has seen of the lake, and which consumers it is asked to refresh.
pub(crate) struct Workload<'a> {
    pub lake: &'a LakeCatalog,
    pub snapshots: &'a Snapshots,
    pub selected: &'a [String],
}

/// A definition's name, its new record, and how its refresh ended.
type Refreshed = (String, Consumer, Result<(), Error>);

/// Refreshes the selected definitions of `plan`, the largest first, and then its rollups.
pub(crate) async fn refresh_all(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &GraphCatalog,
    retry: &mut RetryState,
    work: &Workload<'_>,
    plan: &Plan,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    let &Workload { lake, snapshots, selected } = work;
    let generation = plan.layout.generation;
    for unplanned in &plan.unplanned {
        if selected.contains(&unplanned.name) {
            let error = Error::from(unplanned.problem.clone());
            let consumer = state.consumers.entry((generation, unplanned.name.clone())).or_default();
            (consumer.last_error, consumer.is_held) = (Some(error.to_string()), false);
            problems.fail(&unplanned.name, error);
        }
    }
    create_common_tables(cx, state, graph, plan).await?;

    let mut groups: Vec<_> =
        plan.groups().filter(|group| group.iter().any(|it| selected.contains(&it.name))).collect();
    let size = |it: &Definition| {
        let sources = it.sources.iter().filter_map(|table| snapshots.get(table.as_str()));
        sources.filter_map(Snapshot::rows).sum::<u64>()
    };
    groups.sort_by_key(|group| std::cmp::Reverse(group.iter().map(size).sum::<u64>()));
    let refreshes: Vec<_> = groups
        .into_iter()
        .map(|group| refresh_group(cx, state, graph, snapshots, retry, plan, group))
        .collect();
    let mut refreshing = stream::iter(refreshes).buffer_unordered(CONSUMERS_AT_ONCE);
    let mut outcomes = Vec::new();
    while let Some(group) = refreshing.next().await {
        outcomes.extend(group?);
    }
    drop(refreshing);

    let paths_changed = history_changed(state, &plan.history.tables().map(|it| it.name).into());
    outcomes.sort_by_key(|(name, ..)| plan.definitions.iter().position(|it| it.name == *name));
    for (name, mut consumer, outcome) in outcomes {
        let id = (generation, name.clone());
        if state.consumers.get(&id).is_none_or(|before| before.changed != consumer.changed) {
            retry.wrote.insert(name.clone());
        }
        // A consumer that follows none of the changed path tables is up to date with them too.
        if outcome.is_ok() && consumer.paths_done < paths_changed {
            consumer.paths_done = cx.writer.stamp();
        }
        consumer.note_outcome(&outcome);
        if !cx.options.backing_off.contains_key(&name) {
            consumer.last_run = Some(cx.writer.lease.now());
        }
        // The refresh has saved this record itself, so the stored one is unknown. This forces a save.
        state.saved.consumers.insert(id.clone(), Consumer::default());
        state.consumers.insert(id, consumer);
        if let Err(error) = outcome {
            problems.fail(&name, error);
        }
    }
    confirm_snapshots(cx, state, lake, snapshots, plan).await?;
    problems.add(refresh_rollups(cx, state, retry, plan, selected).await?);
    Ok(problems)
}

/// Each definition comes after those whose tables it reads, and waits if one of them fails.
async fn refresh_group(
    cx: &Context<'_>,
    state: &State,
    graph: &GraphCatalog,
    snapshots: &Snapshots,
    retry: &RetryState,
    plan: &Plan,
    group: &[Definition],
) -> Result<Vec<Refreshed>, Error> {
    // Each of a type's sources reads the ledgers of all.
    let is_new = |it: &&Definition| {
        state.consumer(plan.layout.generation, &it.name).is_none_or(|record| !record.has_written)
    };
    let ledgers = group.iter().filter(|it| it.has_peers()).filter(is_new).map(Definition::ledger);
    cx.writer.create(ledgers.filter(|it| !graph.has(&it.name)).collect::<Vec<_>>()).await?;

    // Until a source has rows, nothing reads its auxiliaries, unless it is to count what does not fit.
    let is_dormant = group.iter().all(|it| match it.is_auxiliary() {
        true => is_new(&it) && !it.can_lose_values(),
        false => is_new(&it) && has_empty_source(snapshots, it),
    });

    let mut outcomes: Vec<Refreshed> = Vec::new();
    for definition in group {
        let id = (plan.layout.generation, definition.name.clone());
        let record = state.consumers.get(&id).cloned().unwrap_or_default();
        let read =
            outcomes.iter().filter(|(name, ..)| definition.auxiliaries().any(|it| it == name));
        let joins_changed = read.clone().map(|(_, it, _)| it.changed).max().unwrap_or_default();
        let preferred =
            outcomes.iter().filter(|(name, ..)| definition.peers().any(|it| it == name));
        let paths_changed = match read.chain(preferred).find(|(.., outcome)| outcome.is_err()) {
            Some((failed, ..)) => Err(Error::Needs(failed.clone())),
            None if needs_rebuild(definition, &record, graph) => Err(Error::AwaitsRebuild),
            None => last_path_change(state, plan, definition),
        };
        let refresh = Refresh::new(cx, graph, snapshots, &retry.moved, plan, definition, record);
        let outcome = match paths_changed {
            Ok(paths_changed) => {
                refresh_definition(&refresh, paths_changed, joins_changed, is_dormant).await
            }
            Err(error) => Err(error),
        };
        if let Err(error) = &outcome
            && error.ends_the_run()
        {
            return Err(error.clone());
        }
        outcomes.push((definition.name.clone(), refresh.finish(), outcome));
    }
    Ok(outcomes)
}

async fn create_common_tables(
    cx: &Context<'_>,
    state: &State,
    graph: &GraphCatalog,
    plan: &Plan,
) -> Result<(), Error> {
    // Creating a missing table again would hide that the build needs a rebuild.
    if reason_to_rebuild(plan, state, graph).is_some() {
        return Ok(());
    }
    let missing = plan.common_tables().filter(|table| !graph.has(&table.name));
    cx.writer.create(missing.collect::<Vec<_>>()).await
}

/// Drops the jobs that a dead or failed run left in the queue.
pub(crate) async fn drop_abandoned_jobs(cx: &Context<'_>, state: &State) -> Result<(), Error> {
    let has_failed = state.consumers.values().any(|it| it.last_error.is_some());
    if !cx.writer.lease.follows_unclean_exit && !has_failed {
        return Ok(());
    }

    let builds = state.consumers.values().flat_map(|consumer| &consumer.build);
    let needed: Vec<_> = builds.map(|build| build.duplicate_keys_job).collect();
    for job in cx.writer.fetch_column(store::jobs(cx.writer.graph())).await? {
        // A later job can only be a successor's.
        if !needed.contains(&job) && job < cx.writer.stamp() && !state.is_builders(job >> 32) {
            cx.writer.drop_job(job).await?;
        }
    }
    Ok(())
}
