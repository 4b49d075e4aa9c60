//! Brings each rollup up to date with its node type. A *cell* is one bucket under one path.
//!
//! Before a batch changes any node, it marks the cells that those nodes are in as invalid. The
//! cells that nodes have entered are found here, by the nodes' stamps.

use ontograph_planner::emit::rollup::{cells, moves};
use ontograph_planner::{Clock, KeyRange, Plan, PlannedRollup};
use serde::Deserialize;
use sql::{LakeUse, Select};

use super::CONSUMERS_AT_ONCE;
use crate::client::Request;
use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::lake::{Pending, Range, Ranges};
use crate::report::{Event, Problems};
use crate::store::{Consumer, State};
use crate::util::side_by_side;

/// A window that holds no bucket.
const NO_BUCKET: Range = (0, 0);
/// How many ranges of time a statement looks for nodes in.
const MOST_TIMES: usize = 16;
/// A first aggregation takes this many batches of nodes in a range. The groups of more may not fit in memory,
/// and spilling them to disk takes half as long again.
const BATCHES_PER_RANGE: u64 = 2;
/// The server sorts and writes a range's groups on one core.
const RANGES_AT_ONCE: usize = 2;

#[derive(Deserialize)]
struct Span {
    first: String,
    last: String,
}

struct Refreshed {
    record: Consumer,
    /// It was aggregated from all its nodes, as `verify` would do it.
    is_direct: bool,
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
        selected.iter().any(|name| name == it.name())
            || it.writers.iter().any(|it| retry.wrote.contains(it))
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
            record.clone_from(&refreshed.record);
            retry.aggregated.extend(refreshed.is_direct.then(|| rollup.name().to_owned()));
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

/// `None` if it had nothing to do. A crash before its record is saved only repeats work.
async fn refresh_rollup(
    cx: &Context<'_>,
    state: &State,
    plan: &Plan,
    rollup: &PlannedRollup,
    is_whole: bool,
) -> Result<Option<Refreshed>, Error> {
    let writers =
        || rollup.writers.iter().filter_map(|it| state.consumer(plan.layout.generation, it));
    let mut record =
        state.consumer(plan.layout.generation, rollup.name()).cloned().unwrap_or_default();
    let has_new_nodes = writers().any(|node| node.changed > record.nodes_done);
    let is_due = is_whole || (has_new_nodes && has_moved_nodes(cx, rollup, &record).await?);
    if !is_due {
        return Ok(None);
    }
    cx.options.check_backoff(rollup.name())?;
    rollup.problem.clone().map_or(Ok(()), Err)?;
    // Cells that were listed for a batch must stay listed until it is applied.
    if writers().any(|node| !node.batches.is_empty() || node.build.is_some()) {
        return Err(Error::Needs(rollup.node().to_owned()));
    }
    // A window of numbers is one of watermarks, and says nothing of times.
    let window = cx.options.window().half_open(Clock::Time).unwrap_or(Ranges::EVERYTHING);
    let window = if is_whole { window } else { NO_BUCKET };
    if !has_new_nodes && record.log.ranges().within(window).is_empty() {
        return Ok(None);
    }
    let (writer, now) = (cx.writer, cx.writer.stamp());
    let is_direct =
        record.nodes_done == 0 && window == Ranges::EVERYTHING && record.log.marked.is_empty();
    let refreshing = async {
        let mut total = 0;
        if is_direct {
            aggregate_all(cx, rollup).await?;
        } else {
            let written = cells::invalidate_written(rollup, record.log.marked.as_slice());
            total =
                writer.insert(&written, &[("since", record.nodes_done), ("stamp", now)]).await?;
        }
        // Even after a whole aggregation: an earlier try may have written groups that are now empty.
        recompute_cells(cx, rollup, &record, window, total).await
    };
    let refreshed = refreshing.await;
    cx.observer.observe(Event::Finished { consumer: rollup.name() });
    refreshed?;

    (record.nodes_done, record.log) = (now, Pending::default());
    if window != Ranges::EVERYTHING {
        let left = invalid_times(cx, rollup, &record).await?;
        record.log.recheck_each(left.as_slice().iter().copied());
    }
    if record.log.is_empty() {
        (record.paths_done, record.cells_done) =
            (writers().map(|node| node.paths_done).min().unwrap_or(0), writer.stamp());
    }
    let since = record.pending_since.unwrap_or(writer.lease.now());
    record.pending_since = (!record.log.is_empty()).then_some(since);
    Ok(Some(Refreshed { record, is_direct }))
}

fn over_list(cx: &Context<'_>, query: Select, record: &Consumer) -> Request {
    cx.writer.client.statement(query, LakeUse::None).param("cells_done", record.cells_done)
}

/// Whether it still counts nodes under a path that they have left.
async fn has_moved_nodes(
    cx: &Context<'_>,
    rollup: &PlannedRollup,
    record: &Consumer,
) -> Result<bool, Error> {
    let flags = over_list(cx, moves::count_flags(rollup), record);
    Ok(cx.writer.fetch_column::<u64>(flags).await?.iter().any(|it| *it > 0))
}

/// The buckets that have an invalid cell.
async fn invalid_times(
    cx: &Context<'_>,
    rollup: &PlannedRollup,
    record: &Consumer,
) -> Result<Ranges, Error> {
    let spans: Vec<Span> =
        cx.writer.fetch(over_list(cx, cells::invalid_buckets(rollup), record)).await?;
    let range = |it: &Span| it.first.parse().ok().zip(it.last.parse().ok());
    Ok(spans.iter().map(|it| range(it).unwrap_or(Ranges::EVERYTHING)).collect())
}

/// Aggregates all nodes, in ranges of paths.
async fn aggregate_all(cx: &Context<'_>, rollup: &PlannedRollup) -> Result<(), Error> {
    let (writer, consumer) = (cx.writer, rollup.name());
    let total = writer.fetch_column::<u64>(cells::count_nodes(rollup)).await?.pop().unwrap_or(0);
    let rows = cx.options.batch_rows.saturating_mul(BATCHES_PER_RANGE);
    let bounds = match cells::bounds(rollup, rows).filter(|_| total > rows) {
        Some(bounds) => writer.fetch_column(bounds).await?,
        None => Vec::new(),
    };
    let ranges: Vec<_> = (0..=bounds.len()).map(|it| KeyRange::among(&bounds, it)).collect();
    for (some, before) in ranges.chunks(RANGES_AT_ONCE).zip((0..).step_by(RANGES_AT_ONCE)) {
        let done = total / ranges.len() as u64 * before;
        cx.observer.observe(Event::Working { consumer, done, total });
        let parameters = [("stamp", writer.stamp())];
        let inserts =
            some.iter().map(|it| writer.statement(&cells::aggregate(rollup, it), &parameters));
        writer.execute_all(inserts.collect::<Vec<_>>()).await?;
    }
    Ok(())
}

/// Recomputes the invalid cells, a batch at a time, in the order of their paths. `total` is only for
/// the progress report.
async fn recompute_cells(
    cx: &Context<'_>,
    rollup: &PlannedRollup,
    record: &Consumer,
    window: Range,
    total: u64,
) -> Result<(), Error> {
    let mut times = invalid_times(cx, rollup, record).await?;
    if times.is_empty() {
        return Ok(());
    }
    times.coarsen(MOST_TIMES);
    let recompute = cells::recompute(rollup, window, times.as_slice());
    let (writer, cells, mut done) = (cx.writer, cx.options.batch_rows, 0);
    loop {
        let consumer = rollup.name();
        cx.observer.observe(Event::Working { consumer, done, total: total.max(done) });
        let parameters =
            [("cells", cells), ("cells_done", record.cells_done), ("stamp", writer.stamp())];
        writer.insert(&recompute, &parameters).await?;
        let validated = writer.insert(&cells::validate(rollup, window), &parameters).await?;
        if validated < cells {
            return Ok(());
        }
        done += validated;
    }
}
