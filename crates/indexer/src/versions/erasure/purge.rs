//! The second pass, which takes the erased rows and their tombstones off the disk.

use ontograph_planner::emit::erase::{files, history};
use ontograph_planner::emit::store;
use ontograph_planner::names::layout::Own;
use ontograph_planner::{Address, Holding};

use super::hide::{count, hide};
use super::holdings::{Counts, StoredBuild};
use super::unfinished::{discard_batches, empty_stages};
use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::lake::{LakeCatalog, Ranges};
use crate::report::{ERASED_ERROR, Event, Problems};
use crate::spec::GraphSpec;
use crate::store::{Erasing, GraphCatalog, PAST_RUNS, TrackedState, can_lose_writes};
use crate::sync::{Workload, observe_lake, refresh_all};

/// Call it after the refresh. If a table fails, the next run tries again.
pub(crate) async fn purge_erased(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &mut LakeCatalog,
    retry: &mut RetryState,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    if state.head.erasing != Some(Erasing::Purging) {
        return Ok(problems);
    }
    retry.has_purged = true;
    let (writer, mut is_done) = (cx.writer, true);
    let others = state.versions.iter().filter(|(it, _)| **it != cx.version());
    let others: Vec<_> = others.filter_map(|(_, it)| Some(it.current.as_ref()?.number)).collect();
    // A run of another version may have been stopped since the erasure began.
    discard_batches(state, |generation| others.contains(&generation));
    for ((generation, _), record) in &mut state.consumers {
        if let Some(error) = record.last_error.as_mut().filter(|_| others.contains(generation)) {
            *error = ERASED_ERROR.into();
        }
    }
    writer.save_state(state).await?;
    let builds = StoredBuild::all(&writer.client, state).await?;
    for build in builds.iter().filter(|it| it.layout.version.0 != cx.version()) {
        problems.add(Box::pin(refresh_unplaced(cx, state, graph, lake, build)).await?);
    }
    let awaits_sources = builds.iter().any(|it| !it.unmended(state).is_empty());
    if std::mem::replace(&mut state.head.erasure_awaits_sources, awaits_sources) && !awaits_sources
    {
        // The late refresh has written tombstones, which hold the erased values.
        state.head.purged_tables.clear();
    }
    *graph = writer.read_catalog().await?;
    for build in builds {
        let holdings = build.holdings(&writer.client, state, graph, None).await?;
        for ((consumer, holding), done) in holdings.iter().zip(0..) {
            cx.observer.observe(Event::Sweeping { done, total: holdings.len() as u64 });
            if state.head.purged_tables.contains(&holding.name) {
                continue;
            }
            let counts = count(cx, holding).await?;
            if counts.stored == 0 {
                continue;
            }
            if let Some(join) = consumer.as_ref()
                && [Own::JoinCache, Own::Directory]
                    .iter()
                    .any(|it| holding.name == build.layout.own(*it, join))
                && counts.rows + counts.tombstones > 0
            {
                spare_tombstones_of(join, state, &build);
                writer.save_state(state).await?;
            }
            let purged = purge(cx, holding, counts).await;
            is_done &= purged.is_ok();
            state.head.purged_tables.extend(purged.is_ok().then(|| holding.name.clone()));
            problems.isolate(&holding.name, purged)?;
        }
        for entries in history::entries(&build.eraser(graph, None)) {
            if !state.head.purged_tables.contains(&entries.name) {
                let merge = writer.define([vec![writer.client.topology.merge(&entries.address)]]);
                without_old_files(cx, &entries.address, None, merge).await?;
                state.head.purged_tables.insert(entries.name);
            }
        }
    }
    if empty_stages(cx, state, graph).await? && is_done && !awaits_sources {
        purge_state(cx, state).await?;
        (state.head.erasing, state.head.purged_tables) = Default::default();
    }
    Ok(problems)
}

/// The reader of a join cache or a directory learns of deleted rows from their tombstones. One that has
/// not seen them yet must write all its rows again.
fn spare_tombstones_of(join: &str, state: &mut TrackedState, build: &StoredBuild) {
    let generation = build.layout.generation;
    let writers = state.consumers_of(generation).filter(|(name, _)| name.starts_with(join));
    let changed = writers.map(|(_, it)| it.changed).max().unwrap_or(0);
    let node = join.rsplit_once('.').map_or(join, |(node, _)| node).to_owned();
    if let Some(node) = state
        .consumers
        .get_mut(&(generation, node))
        .filter(|it| it.has_written && it.joins_done <= changed)
    {
        node.log.mark([Ranges::EVERYTHING]);
    }
}

/// Only the lake says which edges and ledger rows go with a tenant column's nodes, so those types are
/// refreshed in the versions that readers do not see too.
async fn refresh_unplaced(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &mut LakeCatalog,
    build: &StoredBuild,
) -> Result<Problems, Error> {
    let by_tenant = build.tenant_consumers();
    if by_tenant.is_empty() {
        return Ok(Problems::default());
    }
    let spec = GraphSpec { ontology: build.ontology.clone(), ..cx.spec.clone() };
    let cx = Context { spec: &spec, ontologies: Default::default(), ..*cx };
    let plan =
        lake.plan(&cx.writer.client, &spec.ontology, &build.layout, &mut state.answers).await?;
    let snapshots = observe_lake(&cx, state, graph, lake, &[&plan], &[]).await?;
    cx.writer.save_state(state).await?;
    let unplaced =
        plan.definitions.iter().filter(|it| it.erasing_column().is_some()).map(|it| &it.name);
    let unplanned = plan.unplanned.iter().map(|it| &it.name).filter(|it| by_tenant.contains(it));
    let selected: Vec<_> = unplaced.chain(unplanned).cloned().collect();
    let work = Workload { lake, snapshots: &snapshots, selected: &selected };
    let mut problems =
        refresh_all(&cx, state, graph, &mut RetryState::default(), &work, &plan).await?;
    for failure in &mut problems.failures {
        failure.consumer =
            format!("{} of schema version {}", failure.consumer, build.layout.version);
    }
    Ok(problems)
}

/// Even a table without erased rows is merged, since an older version of a row can hold their values.
async fn purge(cx: &Context<'_>, holding: &Holding, counts: Counts) -> Result<(), Error> {
    let (writer, topology) = (cx.writer, &cx.writer.client.topology);
    let merge = || writer.define([vec![topology.merge(&holding.address)]]);
    let rewriting = async {
        if counts.rows > 0 {
            hide(cx, holding).await?;
            if let Some(bury) = holding.bury() {
                merge().await?;
                writer.execute(writer.statement(&bury, &[]).database(writer.graph())).await?;
            }
        }
        let delete = holding.delete(writer.stamp());
        merge().await?;
        match counts.rows + counts.tombstones {
            0 => Ok(()),
            _ => writer.alter(&holding.address, vec![delete]).await,
        }
    };
    without_old_files(cx, &holding.address, None, rewriting).await
}

/// Earlier records can hold the paths at which a first build was split, and errors that quote a row.
async fn purge_state(cx: &Context<'_>, state: &mut TrackedState) -> Result<(), Error> {
    let (writer, table) = (cx.writer, Address::from(store::state_table(cx.writer.graph())));
    state.head.errors_erased_at = writer.lease.now();
    writer.save_state(state).await?;
    let rewriting = async {
        writer.define([vec![writer.client.topology.merge(&table)]]).await?;
        writer.alter(&table, vec![store::replace_errors(PAST_RUNS, ERASED_ERROR)]).await
    };
    without_old_files(cx, &table, Some(store::STATE_PARTS_LIFETIME), rewriting).await
}

/// `rewriting` must merge the whole table. Replicas keep their old parts for one another.
async fn without_old_files(
    cx: &Context<'_>,
    table: &Address,
    lifetime: Option<&str>,
    rewriting: impl Future<Output = Result<(), Error>>,
) -> Result<(), Error> {
    if !can_lose_writes(cx.writer) {
        return rewriting.await;
    }
    cx.writer.alter(table, vec![files::sync_new_parts()]).await?;
    rewriting.await?;
    for step in files::delete_old_parts(lifetime) {
        cx.writer.alter(table, vec![step]).await?;
    }
    Ok(())
}
