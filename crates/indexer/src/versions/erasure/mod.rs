//! Takes erased rows out of every build. The plans keep them from coming back.
//!
//! ```text
//! list the mark, discard half-done work -> hide -> (the run's refresh mends the rest) -> purge
//! ```
//!
//! The state says which step is next, so any run finishes what a stopped one began.

mod hide;
mod holdings;
mod leavers;
mod purge;
mod unfinished;

use ontograph_planner::emit::erase::{history, list};
use ontograph_planner::emit::store;
use ontograph_planner::names::{ERASURES, is_history};
use ontograph_planner::{Address, Mark, erasures_table};
use serde::Deserialize;

use crate::client::Client;
use crate::context::Context;
use crate::error::Error;
use crate::lake::{LakeCatalog, Ranges};
use crate::options::ErasureChange;
use crate::report::Event;
use crate::store::{Erasing, GraphCatalog, SHARED, TrackedState, can_lose_writes};

pub(crate) use hide::hide_erased;
pub(crate) use holdings::{Counts, StoredBuild};
pub(crate) use leavers::review_leavers;
pub(crate) use purge::purge_erased;
use unfinished::discard_unfinished;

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
    list_marks(cx, state, graph).await?;
    match &cx.options.erasure {
        Some(ErasureChange::Add(mark)) => add(cx, state, graph, std::slice::from_ref(mark)).await?,
        Some(ErasureChange::Lift(mark)) => {
            lift(cx, state, graph, std::slice::from_ref(mark)).await?
        }
        None => {}
    }
    if state.head.erasing.is_some() && listed_marks(&cx.writer.client, graph).await?.is_empty() {
        // It was lifted before it was done.
        lift(cx, state, graph, &[]).await?;
        (state.head.erasing, state.head.purged_tables) = Default::default();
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
    // This one write decides it. Any later run does the rest.
    state.head.erasing = Some(Erasing::Hiding);
    state.head.marks_to_list = marks.iter().map(ToString::to_string).collect();
    cx.writer.save_state(state).await?;
    marks.iter().for_each(|mark| cx.observer.observe(Event::Erasing(mark)));
    list_marks(cx, state, graph).await
}

async fn list_marks(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
) -> Result<(), Error> {
    let marks: Vec<_> =
        state.head.marks_to_list.drain(..).filter_map(|it| it.parse().ok()).collect();
    if marks.is_empty() {
        return Ok(());
    }
    let (writer, table) = (cx.writer, erasures_table(cx.writer.graph()));
    writer.create([&table]).await?;
    if can_lose_writes(writer) {
        // No rebuild would bring back a mark that a power cut had lost.
        writer.alter(&table.address(), vec![store::sync_inserts(true)]).await?;
    }
    let insert = writer.statement(&list::add(writer.graph(), &marks, writer.lease.now()), &[]);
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
    let is_unfinished = state.head.erasing.is_some();
    for ((generation, _), record) in &mut state.consumers {
        if *generation == SHARED || !record.sources.is_empty() {
            record.log.recheck_everything();
            if is_unfinished && *generation != SHARED && record.has_written {
                // Its ledger may still list rows that the graph has lost.
                record.log.mark([Ranges::EVERYTHING]);
            }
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

/// One that is not sharded.
fn own_table(cx: &Context<'_>, name: &str) -> Address {
    cx.spec.layout(0).qualify(name).into()
}
