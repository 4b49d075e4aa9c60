//! Tells a scheduler which namespaces have moved, and counts the moves that are not applied.

use ontograph_planner::Plan;
use ontograph_planner::emit::moves::recorded;
use serde::Deserialize;

use super::paths::history_changed;
use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::report::Event;
use crate::store::{GraphCatalog, State};

#[derive(Deserialize)]
struct Moved {
    namespace: i64,
    from: String,
    to: String,
}

/// The moves that other commands have recorded are told too.
pub(crate) async fn note_moves(
    cx: &Context<'_>,
    state: &mut State,
    graph: &GraphCatalog,
    retry: &RetryState,
    plan: &Plan,
) -> Result<(), Error> {
    if !cx.options.is_scheduled()
        || state.head.published != Some(cx.version())
        || !graph.has_history(plan)
    {
        return Ok(());
    }
    let (writer, history) = (cx.writer, &plan.history);
    let changed = history_changed(state, &[history.paths.clone()].into());
    let since =
        Some(state.head.moves_logged).filter(|it| *it > 0).or(retry.first_stamp).unwrap_or(changed);
    if changed > since {
        for Moved { namespace, from, to } in writer.fetch(recorded::moves(history, since)).await? {
            cx.observer.observe(Event::Moved { namespace, from: &from, to: &to });
        }
    }
    state.head.moves_logged = since.max(changed);

    let written = state.consumers_of(plan.layout.generation).filter(|(_, it)| it.has_written);
    let behind = written.map(|(_, it)| it.paths_done).min().filter(|it| *it < changed);
    state.head.pending_moves = match behind {
        Some(since) => {
            writer.fetch_column(recorded::count_moves(history, since)).await?.pop().unwrap_or(0)
        }
        None => 0,
    };
    Ok(())
}
