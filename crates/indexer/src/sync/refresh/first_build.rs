//! A consumer's first rows. A small source is one batch. A large one is streamed, a range of its
//! sorting key at a time, and resumes at the range where it stopped.

use ontograph_planner::emit::build::{duplicates, feed};
use ontograph_planner::{Definition, Force, LedgerKnows, Selection};

use super::Refresh;
use super::arrivals::apply_arrivals;
use super::batch::invalidate_all_cells;
use super::checks::{find_collision, recount_unfit, unlisted_in_ledger};
use super::compare::source_rows;
use super::feed::{drop_feed, stream_key_ranges, undo_key_range};
use super::queue::{enqueue, reread_job};
use crate::error::Error;
use crate::lake::{BlockSet, Range, Ranges};
use crate::store::{Build, Consumer};
use crate::sync::observe::has_empty_source;
use crate::util::digest;

/// Past this many rows, streaming repays the tables that it sets up.
const STREAM_FROM_ROWS: u64 = 20_000;
/// A key range is streamed and not held in memory, so it can be larger than a batch.
const BATCHES_PER_RANGE: u64 = 10;
/// Each range scans the caches of the node's joins, so their number must not grow with the source.
const MOST_RANGES: u64 = 64;
/// As many batches of repeated keys are held in memory. With more, all keys are examined on disk.
const BATCHES_OF_REPEATS: u64 = 40;

/// Creates the consumer's tables and starts its first build. With a window it only creates the tables,
/// and the log says what to read.
pub(super) async fn start_first_build(refresh: &Refresh<'_>, window: Range) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let is_empty = has_empty_source(refresh.snapshots, definition);
    // A node reads its joins' tables even while they are empty.
    let tables = definition.own_tables().into_iter().filter(|_| !is_empty || definition.is_join());
    writer.create(tables.filter(|it| !refresh.graph.has(&it.name)).collect::<Vec<_>>()).await?;
    let rows = if is_empty { 0 } else { source_rows(refresh, &Selection::default()).await? };
    // Its log was not kept while it was dormant.
    if rows > 0 && definition.is_auxiliary() {
        refresh.update(|record| record.log.recheck_everything()).await;
    }
    if rows > 0 && window != Ranges::EVERYTHING {
        return Ok(());
    }
    if rows > STREAM_FROM_ROWS.min(refresh.cx.options.batch_rows) {
        // Only a batch finds two rows of one id that have other keys, so the log is left to do the work.
        if definition.shares_nodes() && find_collision(refresh, &[]).await?.is_some() {
            refresh.update(|record| record.log.recheck_everything()).await;
            return Ok(());
        }
        return begin_build(refresh, rows).await;
    }
    if rows == 0 || apply_arrivals(refresh, &Selection::default(), rows).await? {
        refresh.update(Consumer::clear_log).await;
    }
    Ok(())
}

/// A digest of what the duplicate keys and the bounds of a first build depend on.
fn build_assumptions(refresh: &Refresh<'_>) -> String {
    let Definition { interpretation, formulas, sources, .. } = refresh.definition;
    let table = sources.first().and_then(|table| refresh.snapshots.get(table.as_str()));
    digest([interpretation, formulas].into_iter().chain(table.map(|it| &it.identity)))
}

async fn begin_build(refresh: &Refresh<'_>, rows: u64) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    refresh.progress(0, rows);
    let range_rows = refresh
        .cx
        .options
        .batch_rows
        .saturating_mul(BATCHES_PER_RANGE)
        .max(rows.div_ceil(MOST_RANGES));
    let (duplicate_keys_job, assumes) = (writer.stamp(), build_assumptions(refresh));
    let mut build = Build { duplicate_keys_job, assumes, rows, ..Build::default() };
    if let Some(bounds) = feed::bounds(definition, range_rows).filter(|_| rows > range_rows) {
        build.bounds = writer.fetch_column(bounds).await?;
    }
    note_duplicate_keys(refresh, &build).await?;
    // Whatever the lake does from here on is logged by the next run.
    refresh
        .save(|record| {
            record.clear_log();
            refresh.note_writing(record, &BlockSet::default());
            record.build = Some(build);
        })
        .await
}

async fn note_duplicate_keys(refresh: &Refresh<'_>, build: &Build) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let repeated = enqueue(refresh, &duplicates::list_repeated_keys(definition), &[]).await?;
    if repeated.keys == 0 {
        return Ok(());
    }
    let fits = repeated.keys <= refresh.cx.options.batch_rows.saturating_mul(BATCHES_OF_REPEATS);
    let note = duplicates::note_duplicate_keys(definition, &build.bounds, fits);
    writer.insert(&note, &[("job", build.duplicate_keys_job), ("repeated", repeated.id)]).await?;
    writer.drop_job(repeated.id).await
}

pub(super) async fn resume_build(refresh: &Refresh<'_>) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let Some(mut build) = refresh.record.lock().await.build.clone() else { return Ok(()) };
    let has_changed = !refresh.record.lock().await.log.is_empty();
    let is_fed = match build.assumes == build_assumptions(refresh) {
        false => false,
        true => match stream_key_ranges(refresh, &mut build).await {
            // The list of duplicate keys may predate a new row that supersedes the failing one.
            Err(error) if has_changed && error.may_come_from_a_row() => false,
            outcome => outcome.map(|()| true)?,
        },
    };
    if !is_fed {
        undo_key_range(refresh, &build).await?;
        (build.bounds, build.fed, build.feeding) = (Vec::new(), 1, None);
        refresh.update(|record| record.log.recheck_everything()).await;
    }
    let (unlisted, counted) = tokio::join!(unlisted_in_ledger(refresh), recount_unfit(refresh));
    let unlisted = counted.and(unlisted)?;
    refresh
        .save(|record| {
            refresh.note_writing(record, &unlisted);
            record.build = Some(build.clone());
        })
        .await?;
    let (find, parameters) =
        (duplicates::find_unfed(definition), [("duplicates", build.duplicate_keys_job)]);
    let (dropped, unfed) = tokio::join!(drop_feed(refresh), enqueue(refresh, &find, &parameters));
    let unfed = dropped.and(unfed)?;
    invalidate_all_cells(refresh).await?;
    writer.derive(&feed::derive_all(definition), 0).await?;
    reread_job(refresh, unfed, Force::Everything, LedgerKnows::Most).await?;
    if definition.has_erasures() {
        // The feed has left them out without noting what later batches must know of them.
        refresh.update(|record| record.log.recheck_everything()).await;
    }
    refresh.save(|record| (record.build, record.changed) = (None, writer.stamp())).await?;
    refresh.cx.writer.drop_job(build.duplicate_keys_job).await
}
