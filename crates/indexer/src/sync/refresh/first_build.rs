//! A consumer's first rows. A small source is one batch. A large one is streamed, a range of its
//! sorting key at a time, and resumes at the range where it stopped.

use ontograph_planner::emit::batch::checks;
use ontograph_planner::emit::build;
use ontograph_planner::{Definition, Force, KeyRange, Selection};

use super::Refresh;
use super::batch::{apply_arrivals, reread_keys};
use super::checks::{find_collision, recount_unfit, unlisted_blocks};
use super::compare::source_rows;
use crate::error::Error;
use crate::lake::{BlockSet, Range, Ranges};
use crate::store::{Build, Consumer};
use crate::sync::observe::has_empty_source;
use crate::util::digest;

/// Past this many rows, streaming repays the tables that it sets up.
const STREAM_FROM_ROWS: u64 = 20_000;
/// A key range is streamed and not held in memory, so it can be larger than a batch.
const BATCHES_PER_RANGE: u64 = 10;
/// How many rows' keys are searched for repeats at once.
const SLICE_ROWS: u64 = 50_000_000;

/// Each view gathers rows for a part of its own, so these bound the memory of a first build.
const FEED_SETTINGS: [(&str, u64); 5] = [
    ("parallel_view_processing", 1),
    ("min_insert_block_size_rows", 0),
    ("min_insert_block_size_bytes", 0),
    ("min_insert_block_size_rows_for_materialized_views", 500_000),
    ("min_insert_block_size_bytes_for_materialized_views", 64_000_000),
];

/// Creates the consumer's tables and starts its first build. With a window it only creates the tables,
/// and the log says what to read.
pub(super) async fn start_first_build(refresh: &Refresh<'_>, window: Range) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let is_empty = has_empty_source(refresh.snapshots, definition);
    // A node reads its joins' tables even while they are empty.
    let tables = definition.own_tables().into_iter().filter(|_| !is_empty || definition.is_join());
    writer.create(tables.filter(|it| !refresh.graph.has(&it.name)).collect::<Vec<_>>()).await?;
    let rows = if is_empty { 0 } else { source_rows(refresh, &Selection::default()).await? };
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
    let range_rows = refresh.cx.options.batch_rows.saturating_mul(BATCHES_PER_RANGE);
    let (duplicate_keys_job, assumes) = (writer.stamp(), build_assumptions(refresh));
    let mut build = Build { duplicate_keys_job, assumes, rows, ..Build::default() };
    if let Some(bounds) = build::bounds(definition, range_rows).filter(|_| rows > range_rows) {
        build.bounds = writer.fetch_column(bounds).await?;
    }
    let slices = rows.div_ceil(SLICE_ROWS);
    for slice in 0..slices {
        let note = build::note_duplicate_keys(definition, slice, slices);
        writer.insert(&note, &[("job", build.duplicate_keys_job)]).await?;
    }
    // Whatever the lake does from here on is logged by the next run.
    refresh
        .save(|record| {
            record.clear_log();
            refresh.note_writing(record, &BlockSet::default());
            record.build = Some(build);
        })
        .await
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
    let unlisted = unlisted_blocks(refresh, checks::blocks_of_ledger(definition), 0).await?;
    recount_unfit(refresh).await?;
    refresh
        .save(|record| {
            refresh.note_writing(record, &unlisted);
            record.build = Some(build.clone());
        })
        .await?;
    writer.drop(&build::feed_names(definition)).await?;
    writer.derive(&build::derive_all(definition), 0).await?;
    let parameters = [("duplicates", build.duplicate_keys_job)];
    reread_keys(refresh, &build::find_unfed(definition), &parameters, Force::Everything).await?;
    refresh.save(|record| (record.build, record.changed) = (None, writer.stamp())).await?;
    refresh.cx.writer.drop_job(build.duplicate_keys_job).await
}

/// Streams the key ranges that are left.
async fn stream_key_ranges(refresh: &Refresh<'_>, build: &mut Build) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let key_ranges = build.bounds.len() + 1;
    if build.fed < key_ranges {
        if build.feeding.is_some() {
            undo_key_range(refresh, build).await?;
            writer.drop(&build::feed_names(definition)).await?;
        }
        writer.require_free(build::feed_names(definition))?;
        let mut feed = build::create_feed(definition).into_iter();
        writer.execute_all(feed.next()).await?;
        writer.execute_all(feed).await?;
    }
    while build.fed < key_ranges {
        refresh.progress(build.rows / key_ranges as u64 * build.fed as u64, build.rows);
        let stamp = writer.stamp();
        build.feeding = Some(stamp);
        refresh
            .save(|record| {
                refresh.note_writing(record, &BlockSet::default());
                record.build = Some(build.clone());
            })
            .await?;
        let from = build.fed.checked_sub(1).and_then(|before| build.bounds.get(before)).cloned();
        let before = build.bounds.get(build.fed).cloned();
        let feed = build::feed(definition, &KeyRange { from, before });
        let feed = writer.statement(&feed, &[("job", build.duplicate_keys_job), ("stamp", stamp)]);
        writer
            .execute(FEED_SETTINGS.iter().fold(feed, |feed, (name, it)| feed.tuning(name, it)))
            .await?;
        (build.fed, build.feeding) = (build.fed + 1, None);
    }
    Ok(())
}

/// Deletes what the interrupted key range has written.
async fn undo_key_range(refresh: &Refresh<'_>, build: &Build) -> Result<(), Error> {
    let writer = refresh.cx.writer;
    let Some(stamp) = build.feeding else { return Ok(()) };

    let undo = vec![build::undo_feed(stamp)];
    let fed =
        refresh.plan.tables().into_iter().filter(|table| build::feeds(refresh.definition, table));
    let fed = fed.map(|it| vec![writer.client.topology.alter(&it.address(), undo.clone())]);
    writer.define(fed.collect::<Vec<_>>()).await
}
