//! The two passes over every build's tables: one gives the erased rows tombstones, and the other takes
//! both off the disk.

use ontograph_ontology::NodeType;
use ontograph_planner::Holding;
use ontograph_planner::emit::erase::history;
use ontograph_planner::emit::store;
use ontograph_planner::names::layout::{Own, OwnName};

use super::holdings::{Counts, StoredBuild};
use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::lake::{LakeCatalog, Ranges};
use crate::report::{Event, Problems};
use crate::spec::GraphSpec;
use crate::store::{Erasing, GraphCatalog, TrackedState};
use crate::sync::{Workload, observe_lake, refresh_all};

/// Call it once the paths are recorded, and before any consumer is refreshed.
pub(crate) async fn hide_erased(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &GraphCatalog,
) -> Result<(), Error> {
    if state.head.erasing != Some(Erasing::Hiding) {
        return Ok(());
    }
    let writer = cx.writer;
    let builds = StoredBuild::all(&writer.client, state).await?;
    for build in &builds {
        let mut holdings = build.holdings(&writer.client, state, graph, None).await?;
        // Until the rows that others wrote are gone, their detours keep them out of sight.
        holdings
            .retain(|(_, it)| OwnName::parse(&it.name).is_none_or(|it| it.kind != Own::Detours));
        let (total, mut affected) = (holdings.len() as u64, Vec::new());
        for ((consumer, holding), done) in holdings.into_iter().zip(0..) {
            cx.observer.observe(Event::Sweeping { done, total });
            if count(cx, &holding).await?.rows > 0 {
                affected.push((consumer, holding));
            }
        }
        log_mending(cx, state, build, affected.iter().filter_map(|it| it.0.clone()).collect());
        writer.save_state(state).await?;
        for (_, holding) in &affected {
            hide(cx, holding).await?;
        }
    }
    for entries in
        builds.iter().flat_map(|it| history::entries(&it.eraser(graph, None))).collect::<Vec<_>>()
    {
        while let paths @ [_, ..] = &writer.fetch_column::<String>(entries.paths()).await?[..] {
            writer.alter(&entries.address, vec![entries.redact(paths)]).await?;
        }
    }
    state.head.erasing = Some(Erasing::Purging);
    writer.save_state(state).await
}

/// The node types whose ledger cannot tell whose a row is.
fn by_tenant_column(build: &StoredBuild) -> impl Iterator<Item = &NodeType> {
    let nodes =
        build.ontology.nodes.iter().filter(|it| it.etl.is_some() && !it.is_placed_by_path());
    nodes.filter(|it| it.metadata.tenant_column.is_some())
}

/// Has the next refresh of these `consumers` mend what depended on their erased rows.
fn log_mending(
    cx: &Context<'_>,
    state: &mut TrackedState,
    build: &StoredBuild,
    consumers: Vec<String>,
) {
    let unplaced: Vec<_> = by_tenant_column(build).map(|it| it.name.as_str()).collect();
    let rollups = build.ontology.rollups.iter().filter(|it| unplaced.contains(&it.node.as_str()));
    let rollups: Vec<_> = rollups.map(|it| &it.name).collect();
    for ((_, name), record) in
        state.consumers.iter_mut().filter(|((it, _), _)| *it == build.layout.generation)
    {
        record.erased.newest_version = None;
        if rollups.contains(&name) {
            record.log.mark([Ranges::EVERYTHING]);
        } else if consumers.contains(name) || unplaced.contains(&name.as_str()) {
            record.log.recheck_everything();
            (record.erased.need_mending, record.rows_at_least) = (true, 0);
            record.changed = cx.writer.stamp();
            record.pending_since.get_or_insert(cx.writer.lease.now());
        }
    }
}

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
    for build in StoredBuild::all(&writer.client, state).await? {
        if build.layout.version.0 != cx.version() {
            problems.add(Box::pin(refresh_unplaced(cx, state, graph, lake, &build)).await?);
        }
        *graph = writer.read_catalog().await?;
        let holdings = build.holdings(&writer.client, state, graph, None).await?;
        for ((consumer, holding), done) in holdings.iter().zip(0..) {
            cx.observer.observe(Event::Sweeping { done, total: holdings.len() as u64 });
            let counts = count(cx, holding).await?;
            if counts.rows + counts.tombstones == 0 {
                continue;
            }
            if let Some(join) =
                consumer.as_ref().filter(|it| holding.name == build.layout.own(Own::JoinCache, it))
            {
                spare_tombstones_of(join, state, &build);
                writer.save_state(state).await?;
            }
            let purged = purge(cx, holding, counts).await;
            is_done &= purged.is_ok();
            problems.isolate(&holding.name, purged)?;
        }
    }
    // Earlier records can hold the paths at which a first build was split.
    writer.save_state(state).await?;
    writer
        .define([vec![writer.client.topology.merge(&store::state_table(writer.graph()).into())]])
        .await?;
    state.head.erasing.take_if(|_| is_done);
    Ok(problems)
}

/// A node learns of deleted joined rows from their tombstones. One that has not seen them yet must
/// write all its rows again.
fn spare_tombstones_of(join: &str, state: &mut TrackedState, build: &StoredBuild) {
    let generation = build.layout.generation;
    let changed = state.consumer(generation, join).map_or(0, |it| it.changed);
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
    let selected: Vec<_> = by_tenant_column(build).map(|it| it.name.to_string()).collect();
    if selected.is_empty() {
        return Ok(Problems::default());
    }
    let spec = GraphSpec { ontology: build.ontology.clone(), ..cx.spec.clone() };
    let cx = Context { spec: &spec, ontologies: Default::default(), ..*cx };
    let plan =
        lake.plan(&cx.writer.client, &spec.ontology, &build.layout, &mut state.answers).await?;
    let snapshots = observe_lake(&cx, state, graph, lake, &[&plan], &[]).await?;
    cx.writer.save_state(state).await?;
    let work = Workload { lake, snapshots: &snapshots, selected: &selected };
    let mut problems =
        refresh_all(&cx, state, graph, &mut RetryState::default(), &work, &plan).await?;
    for failure in &mut problems.failures {
        failure.consumer =
            format!("{} of schema version {}", failure.consumer, build.layout.version);
    }
    Ok(problems)
}

async fn purge(cx: &Context<'_>, holding: &Holding, counts: Counts) -> Result<(), Error> {
    let (writer, topology) = (cx.writer, &cx.writer.client.topology);
    let merge = || vec![topology.merge(&holding.address)];
    if counts.rows > 0 {
        hide(cx, holding).await?;
        if let Some(bury) = holding.bury() {
            writer.define([merge()]).await?;
            writer.execute(writer.statement(&bury, &[]).database(writer.graph())).await?;
        }
    }
    let delete = topology.alter(&holding.address, vec![holding.delete(writer.stamp())]);
    writer.define([[merge(), vec![delete]].concat()]).await
}

async fn hide(cx: &Context<'_>, holding: &Holding) -> Result<(), Error> {
    let statement = cx.writer.statement(&holding.hide(), &[("stamp", cx.writer.stamp())]);
    cx.writer.execute(statement.database(cx.writer.graph())).await.map(drop)
}

async fn count(cx: &Context<'_>, holding: &Holding) -> Result<Counts, Error> {
    Ok(cx.writer.fetch(holding.count()).await?.pop().unwrap_or_default())
}
