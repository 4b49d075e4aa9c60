//! Takes erased rows out of every build. The plans keep them from coming back.
//!
//! ```text
//! list the mark, discard half-done work -> hide -> (the run's refresh mends the rest) -> purge
//! ```
//!
//! The state says which step is next, so any run finishes what a stopped one began.

mod holdings;
mod leavers;
mod sweep;

use ontograph_planner::emit::erase::{history, list};
use ontograph_planner::emit::store;
use ontograph_planner::names::layout::{Own, OwnName, scratch_epoch};
use ontograph_planner::names::{ERASURES, QUEUE, is_history, repair_of};
use ontograph_planner::{Address, Mark, erasures_table};
use serde::Deserialize;

use super::retire::forget_retired_consumers;
use crate::client::Client;
use crate::context::Context;
use crate::error::Error;
use crate::lake::LakeCatalog;
use crate::options::ErasureChange;
use crate::report::Event;
use crate::store::{Erasing, GraphCatalog, SHARED, TrackedState, can_lose_writes};

pub(crate) use holdings::{Counts, StoredBuild};
pub(crate) use leavers::review_leavers;
pub(crate) use sweep::{hide_erased, purge_erased};

/// Each mark, with the time at which it was listed in milliseconds.
pub(crate) async fn listed_marks(
    client: &Client,
    graph: &GraphCatalog,
) -> Result<Vec<(Mark, i64)>, Error> {
    #[derive(Deserialize)]
    struct Row {
        mark: String,
        since: i64,
    }
    if !graph.has(ERASURES) {
        return Ok(Vec::new());
    }
    let rows: Vec<Row> = client.fetch(list::all(&client.databases.graph)).await?;
    Ok(rows.into_iter().filter_map(|it| Some((it.mark.parse().ok()?, it.since))).collect())
}

/// Changes the list as the run is asked to. Call it before anything is planned.
pub(crate) async fn begin_erasure(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &mut LakeCatalog,
) -> Result<(), Error> {
    match &cx.options.erasure {
        Some(ErasureChange::Add(mark)) => add(cx, state, graph, std::slice::from_ref(mark)).await?,
        Some(ErasureChange::Lift(mark)) => {
            lift(cx, state, graph, std::slice::from_ref(mark)).await?
        }
        None => {}
    }
    if state.head.erasing.is_some() && listed_marks(&cx.writer.client, graph).await?.is_empty() {
        // It was stopped before it had listed anything.
        lift(cx, state, graph, &[]).await?;
        state.head.erasing = None;
    }
    if state.head.erasing == Some(Erasing::Hiding) {
        discard_unfinished(cx, state, graph).await?;
    }
    lake.heed_erasures(graph.has(ERASURES));
    Ok(())
}

async fn add(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    marks: &[Mark],
) -> Result<(), Error> {
    let (writer, table) = (cx.writer, erasures_table(cx.writer.graph()));
    marks.iter().for_each(|mark| cx.observer.observe(Event::Erasing(mark)));
    state.head.erasing = Some(Erasing::Hiding);
    writer.save_state(state).await?;
    writer.create([&table]).await?;
    if can_lose_writes(writer) {
        // No rebuild would bring back a mark that a power cut had lost.
        writer.alter(&table.address(), vec![store::sync_inserts(true)]).await?;
    }
    let insert = writer.statement(&list::add(writer.graph(), marks, writer.lease.now()), &[]);
    writer.execute(insert.database(writer.graph())).await?;
    *graph = writer.read_catalog().await?;
    Ok(())
}

/// The ledgers do not know which rows come back, so every source is compared as a whole.
async fn lift(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    marks: &[Mark],
) -> Result<(), Error> {
    if !graph.has(ERASURES) {
        return Ok(());
    }
    let (writer, now) = (cx.writer, cx.writer.lease.now());
    for ((generation, _), record) in &mut state.consumers {
        if *generation == SHARED || !record.sources.is_empty() {
            record.log.recheck_everything();
            record.pending_since.get_or_insert(now);
        }
    }
    writer.save_state(state).await?;
    if listed_marks(&writer.client, graph).await?.iter().all(|(it, _)| marks.contains(it)) {
        for table in graph.tables.keys().filter(|it| is_history(it)) {
            writer.alter(&own_table(cx, table), vec![history::delete_traces()]).await?;
        }
        writer.drop_from(graph, &[ERASURES.into()]).await?;
    } else {
        writer.alter(&own_table(cx, ERASURES), vec![list::remove(marks)]).await?;
    }
    marks.iter().for_each(|mark| cx.observer.observe(Event::Lifted(mark)));
    Ok(())
}

/// A batch or a first build that went on later would write erased rows again, and until then holds them.
async fn discard_unfinished(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
) -> Result<(), Error> {
    let mut unfinished = Vec::new();
    for ((generation, _), record) in &mut state.consumers {
        if record.build.take().is_some() | !std::mem::take(&mut record.batches).is_empty() {
            record.log.recheck_everything();
            unfinished.push(*generation);
        }
    }
    for version in state.versions.values_mut() {
        version.next = None;
        version.builds_mut().for_each(|it| it.was_cut_short |= unfinished.contains(&it.number));
    }
    forget_retired_consumers(state);
    cx.writer.save_state(state).await?;

    let kind = |name: &str| OwnName::parse(name).map(|it| it.kind);
    let is_scratch = |name: &&String| {
        matches!(kind(name), Some(Own::Feed | Own::FeedView(_)))
            || repair_of(name).is_some()
            || scratch_epoch(name).is_some()
    };
    let scratch: Vec<_> = graph.tables.keys().filter(is_scratch).cloned().collect();
    cx.writer.drop_from(graph, &scratch).await?;
    for table in graph.tables.keys().filter(|it| *it == QUEUE || kind(it) == Some(Own::Stage)) {
        if !cx.writer.fetch_column::<u8>(store::touch(cx.writer.graph(), table)).await?.is_empty() {
            cx.writer.alter(&own_table(cx, table), vec![store::delete_all()]).await?;
        }
    }
    Ok(())
}

/// One that is not sharded.
fn own_table(cx: &Context<'_>, name: &str) -> Address {
    cx.spec.layout(0).qualify(name).into()
}
