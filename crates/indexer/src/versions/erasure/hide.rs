//! The first pass over every build's tables, which gives the erased rows tombstones.

use ontograph_planner::Holding;
use ontograph_planner::emit::erase::history;
use ontograph_planner::names::layout::{Own, OwnName};

use super::holdings::{Counts, StoredBuild};
use crate::context::Context;
use crate::error::Error;
use crate::lake::Ranges;
use crate::report::Event;
use crate::store::{Erasing, GraphCatalog, TrackedState};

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
    (state.head.erasing, state.head.purged_tables) = (Some(Erasing::Purging), Default::default());
    writer.save_state(state).await
}

/// Has the next refresh of these `consumers` mend what depended on their erased rows.
fn log_mending(
    cx: &Context<'_>,
    state: &mut TrackedState,
    build: &StoredBuild,
    consumers: Vec<String>,
) {
    let unplaced = build.tenant_consumers();
    let rollups = build.ontology.rollups.iter();
    let rollups = rollups.filter(|it| unplaced.iter().any(|name| name == it.node.as_str()));
    let rollups: Vec<_> = rollups.map(|it| &it.name).collect();
    for ((_, name), record) in
        state.consumers.iter_mut().filter(|((it, _), _)| *it == build.layout.generation)
    {
        record.erased.newest_version = None;
        if rollups.contains(&name) {
            record.log.mark([Ranges::EVERYTHING]);
        } else if consumers.contains(name)
            || unplaced.contains(name)
            || record.erased.column.is_some()
        {
            record.log.recheck_everything();
            (record.erased.need_mending, record.rows_at_least) = (true, 0);
            record.changed = cx.writer.stamp();
            record.pending_since.get_or_insert(cx.writer.lease.now());
        }
    }
}

pub(super) async fn hide(cx: &Context<'_>, holding: &Holding) -> Result<(), Error> {
    let statement = cx.writer.statement(&holding.hide(), &[("stamp", cx.writer.stamp())]);
    cx.writer.execute(statement.database(cx.writer.graph())).await.map(drop)
}

pub(super) async fn count(cx: &Context<'_>, holding: &Holding) -> Result<Counts, Error> {
    Ok(cx.writer.fetch(holding.count()).await?.pop().unwrap_or_default())
}
