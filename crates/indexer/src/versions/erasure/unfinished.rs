//! Discards half-done work. If it went on later it would write erased rows again, and until then it
//! holds them.

use ontograph_planner::emit::store;
use ontograph_planner::names::layout::{Own, OwnName, scratch_epoch};
use ontograph_planner::names::{QUEUE, repair_of};

use super::own_table;
use crate::context::Context;
use crate::error::Error;
use crate::store::{GraphCatalog, State, TrackedState};
use crate::versions::retire::forget_retired_consumers;

pub(super) async fn discard_unfinished(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
) -> Result<(), Error> {
    discard_batches(state, |_| true);
    state.versions.values_mut().for_each(|it| it.next = None);
    forget_retired_consumers(state);
    cx.writer.save_state(state).await?;

    let is_scratch = |name: &&String| {
        OwnName::parse(name).is_some_and(|it| matches!(it.kind, Own::Feed | Own::FeedView(_)))
            || repair_of(name).is_some()
            || scratch_epoch(name).is_some()
    };
    let scratch: Vec<_> = graph.tables.keys().filter(is_scratch).cloned().collect();
    cx.writer.drop_from(graph, &scratch).await?;
    empty_stages(cx, state, graph).await?;
    if graph.has(QUEUE) { empty(cx, QUEUE).await } else { Ok(()) }
}

/// Forgets the batches and the first builds of some generations, which then need a rebuild.
pub(super) fn discard_batches(state: &mut State, is_meant: impl Fn(u32) -> bool) {
    let mut unfinished = Vec::new();
    for ((generation, _), record) in state.consumers.iter_mut().filter(|(it, _)| is_meant(it.0)) {
        if record.build.take().is_some() | !std::mem::take(&mut record.batches).is_empty() {
            record.log.recheck_everything();
            unfinished.push(*generation);
        }
    }
    for version in state.versions.values_mut() {
        version.builds_mut().for_each(|it| it.was_cut_short |= unfinished.contains(&it.number));
    }
}

/// Spares those that hold a saved batch. Returns whether none does.
pub(super) async fn empty_stages(
    cx: &Context<'_>,
    state: &State,
    graph: &GraphCatalog,
) -> Result<bool, Error> {
    let mut are_empty = true;
    for table in graph.tables.keys() {
        let Some(stage) = OwnName::parse(table).filter(|it| it.kind == Own::Stage) else {
            continue;
        };
        match state.consumer(stage.generation, stage.name).is_none_or(|it| it.batches.is_empty()) {
            true => empty(cx, table).await?,
            false => are_empty = false,
        }
    }
    Ok(are_empty)
}

async fn empty(cx: &Context<'_>, table: &str) -> Result<(), Error> {
    if !cx.writer.fetch_column::<u8>(store::touch(cx.writer.graph(), table)).await?.is_empty() {
        let address = own_table(cx, table);
        cx.writer.alter(&address, vec![store::delete_all()]).await?;
    }
    Ok(())
}
