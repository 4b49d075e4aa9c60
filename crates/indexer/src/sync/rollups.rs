//! Brings each rollup up to date with its node type. A *cell* is one bucket under one path.
//!
//! Before a batch changes any node, it marks the cells that those nodes are in as invalid. The
//! cells that nodes have entered are found here, by the nodes' stamps.

use ontograph_planner::emit::rollup::{cells, moves};
use ontograph_planner::{Clock, Plan, PlannedRollup};
use serde::Deserialize;

use super::CONSUMERS_AT_ONCE;
use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::lake::{Pending, Range, Ranges};
use crate::report::{Event, Problems};
use crate::store::{Consumer, State};
use crate::util::side_by_side;

/// A window that holds no bucket.
const NO_BUCKET: Range = (0, 0);

#[derive(Deserialize)]
struct Span {
    first: String,
    last: String,
}

/// Creates or updates the rollups' records. A new rollup is wholly invalid, since every node was
/// written after its `nodes_done`.
pub(crate) fn register_rollups(
    cx: &Context<'_>,
    state: &mut State,
    plan: &Plan,
    selected: &[String],
) {
    for rollup in &plan.rollups {
        let id = (plan.layout.generation, rollup.name().to_owned());
        let is_asked = cx.is_written_again(rollup.name(), selected);
        let record = state.consumers.entry(id).or_default();
        if record.nodes_done == 0 {
            record.log.recheck(Ranges::EVERYTHING);
        }
        record.log.mark(
            (is_asked || rollup.is_blind || rollup.is_unsettled).then_some(Ranges::EVERYTHING),
        );
    }
}

pub(crate) async fn refresh_rollups(
    cx: &Context<'_>,
    state: &mut State,
    retry: &mut RetryState,
    plan: &Plan,
    selected: &[String],
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    // Readers must not be switched to a build whose rollups are empty.
    let is_deferred = |name: &str| {
        !plan.layout.is_beside && cx.options.deferred_rollups.iter().any(|it| it == name)
    };
    let is_wanted = |it: &PlannedRollup| {
        selected.iter().any(|name| name == it.name()) || retry.wrote.contains(it.node())
    };
    // The other rollups recompute only the cells whose nodes have moved.
    let is_whole = |it: &PlannedRollup| is_wanted(it) && !is_deferred(it.name());
    let rollups: Vec<_> = plan.rollups.iter().map(|it| (it, is_whole(it))).collect();
    let work: Vec<_> = rollups
        .iter()
        .map(|(it, is_whole)| refresh_rollup(cx, state, plan, it, *is_whole))
        .collect();
    let outcomes: Vec<_> = side_by_side(CONSUMERS_AT_ONCE, work).await;
    for ((rollup, is_whole), outcome) in rollups.into_iter().zip(outcomes) {
        if !is_whole && matches!(outcome, Ok(None)) {
            continue;
        }
        let id = (plan.layout.generation, rollup.name().to_owned());
        let record = state.consumers.entry(id).or_default();
        if let Ok(Some(refreshed)) = &outcome {
            record.clone_from(refreshed);
            retry.wrote.insert(rollup.name().to_owned());
        }
        record.last_error = outcome.as_ref().err().map(ToString::to_string);
        if !cx.options.backing_off.contains_key(rollup.name()) {
            record.last_run = Some(cx.writer.lease.now());
        }
        problems.isolate(rollup.name(), outcome)?;
    }
    Ok(problems)
}

/// Its new record, unless it had nothing to do. A crash before that is saved only repeats work.
async fn refresh_rollup(
    cx: &Context<'_>,
    state: &State,
    plan: &Plan,
    rollup: &PlannedRollup,
    is_whole: bool,
) -> Result<Option<Consumer>, Error> {
    let record_of = |name: &str| {
        let id = (plan.layout.generation, name.to_owned());
        state.consumers.get(&id).cloned().unwrap_or_default()
    };
    let (node, mut record) = (record_of(rollup.node()), record_of(rollup.name()));
    let has_new_nodes = node.changed > record.nodes_done;
    let is_due = is_whole || (has_new_nodes && has_moved_nodes(cx, rollup).await?);
    if !is_due {
        return Ok(None);
    }
    cx.options.check_backoff(rollup.name())?;
    rollup.problem.clone().map_or(Ok(()), Err)?;
    // Cells that were listed for a batch must stay listed until it is applied.
    if !node.batches.is_empty() || node.build.is_some() {
        return Err(Error::Needs(rollup.node().to_owned()));
    }
    // A window of numbers is one of watermarks, and says nothing of times.
    let window = cx.options.window().half_open(Clock::Time).unwrap_or(Ranges::EVERYTHING);
    let window = if is_whole { window } else { NO_BUCKET };
    if !has_new_nodes && record.log.ranges().within(window).is_empty() {
        return Ok(None);
    }
    let (writer, consumer) = (cx.writer, rollup.name());
    let now = writer.stamp();
    let written = cells::invalidate_written(rollup, record.log.marked.as_slice());
    let total = writer.insert(&written, &[("since", record.nodes_done), ("stamp", now)]).await?;
    let recomputed = recompute_cells(cx, rollup, window, total).await;
    cx.observer.observe(Event::Finished { consumer });
    recomputed?;

    (record.nodes_done, record.log) = (now, Pending::default());
    if window != Ranges::EVERYTHING {
        let spans: Vec<Span> = writer.fetch(cells::invalid_buckets(rollup)).await?;
        let spans = spans.iter().filter_map(|it| it.first.parse().ok().zip(it.last.parse().ok()));
        record.log.recheck_each(spans);
    }
    if record.log.is_empty() {
        record.paths_done = node.paths_done;
    }
    let since = record.pending_since.unwrap_or(writer.lease.now());
    record.pending_since = (!record.log.is_empty()).then_some(since);
    Ok(Some(record))
}

/// Whether it still counts nodes under a path that they have left.
async fn has_moved_nodes(cx: &Context<'_>, rollup: &PlannedRollup) -> Result<bool, Error> {
    Ok(cx.writer.fetch_column::<u64>(moves::count_flags(rollup)).await?.iter().any(|it| *it > 0))
}

/// Recomputes the invalid cells, a batch at a time, in the order of their paths. `total` is only for
/// the progress report.
async fn recompute_cells(
    cx: &Context<'_>,
    rollup: &PlannedRollup,
    window: Range,
    total: u64,
) -> Result<(), Error> {
    let (writer, cells, mut done) = (cx.writer, cx.options.batch_rows, 0);
    loop {
        let consumer = rollup.name();
        cx.observer.observe(Event::Working { consumer, done, total: total.max(done) });
        let parameters = [("cells", cells), ("stamp", writer.stamp())];
        writer.insert(&cells::recompute(rollup, window), &parameters).await?;
        let validated = writer.insert(&cells::validate(rollup, window), &parameters).await?;
        if validated < cells {
            return Ok(());
        }
        done += validated;
    }
}
