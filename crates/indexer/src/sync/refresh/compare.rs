//! Compares a source with its ledger, and reads the keys that differ again. A large source is
//! compared in slices, to bound each statement's memory.

use ontograph_planner::emit::batch::compare;
use ontograph_planner::emit::source::read;
use ontograph_planner::{Comparison, Force, KeySlice, LedgerKnows, RowsToFind, Selection};
use sql::Select;

use super::Refresh;
use super::checks::note_versions;
use super::queue::reread_keys;
use crate::client::{Request, RowCount};
use crate::error::Error;

/// These rows are narrow, so a slice can be larger than a batch.
const BATCHES_PER_SLICE: u64 = 2;
/// Each slice is a statement and each block a part, so very small batches must not multiply them.
const MOST_SLICES: u64 = 4096;
const MOST_BLOCKS: u64 = 500;

pub(super) async fn compare_with_ledger(
    refresh: &Refresh<'_>,
    force: Force,
    selection: Selection,
    finds: RowsToFind,
) -> Result<(), Error> {
    find_and_reread(refresh, force, selection.clone(), finds).await?;
    match refresh.definition.has_erasures() && finds != RowsToFind::Lost {
        true => note_versions(refresh, &selection).await,
        false => Ok(()),
    }
}

async fn find_and_reread(
    refresh: &Refresh<'_>,
    force: Force,
    selection: Selection,
    finds: RowsToFind,
) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let mut comparison = Comparison { selection, finds, buckets: None };
    let mut rows = match comparison.reads_ledger_alone() {
        true => fetch_count(refresh, compare::count_recorded(definition, &comparison), 0).await?,
        false => 0,
    };
    if finds == RowsToFind::Lost && rows == 0 {
        return Ok(());
    } else if finds != RowsToFind::Lost {
        rows = rows.max(source_rows(refresh, &comparison.selection).await?);
    }
    let is_whole = finds == RowsToFind::Changed && comparison.reads_ledger_alone();
    // With parts, the ledger must also have each row's block right, which no checksum shows.
    if rows <= slice_rows(refresh) || !is_whole || definition.has_parts() {
        return compare_rows(refresh, &comparison, rows, 0, force).await;
    }
    let (sums, buckets) = (writer.stamp(), slice_rows(refresh));
    refresh.progress(0, rows);
    if writer.insert(&compare::find_buckets(definition, buckets), &[("job", sums)]).await? == 0 {
        return Ok(());
    }
    comparison.buckets = Some(buckets);
    let rows = fetch_count(refresh, compare::count_buckets(definition), sums).await?;
    compare_rows(refresh, &comparison, rows, sums, force).await?;
    refresh.cx.writer.drop_job(sums).await
}

pub(super) fn slice_rows(refresh: &Refresh<'_>) -> u64 {
    refresh.cx.options.batch_rows.saturating_mul(BATCHES_PER_SLICE)
}

/// An upper bound of the source's rows in this selection.
pub(super) async fn source_rows(
    refresh: &Refresh<'_>,
    selection: &Selection,
) -> Result<u64, Error> {
    match refresh.snapshot() {
        Some(snapshot) => Ok(snapshot.rows_in(selection)),
        None => fetch_count(refresh, read::extent(refresh.definition, selection), 0).await,
    }
}

async fn fetch_count(refresh: &Refresh<'_>, query: Select, sums: u64) -> Result<u64, Error> {
    let writer = refresh.cx.writer;
    let counts: Vec<RowCount> =
        writer.fetch(writer.client.over_lake(query).param("sums", sums)).await?;
    Ok(counts.first().map_or(0, |it| it.rows))
}

async fn compare_rows(
    refresh: &Refresh<'_>,
    comparison: &Comparison,
    rows: u64,
    sums: u64,
    force: Force,
) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    // Lost rows are looked for last, when all others are in the ledger.
    let knows = match comparison.finds {
        RowsToFind::Lost => LedgerKnows::All,
        RowsToFind::Changed | RowsToFind::All => LedgerKnows::Most,
    };
    if rows <= slice_rows(refresh) {
        let find = compare::find_changed(definition, comparison);
        return reread_keys(refresh, &find, &[("sums", sums)], force, knows).await;
    }
    refresh.progress(0, rows);
    let copy = writer.stamp();
    let parameters = [("copy", copy), ("sums", sums)];
    let copying = compare::copy_identities(definition, comparison);
    let copying = writer.statement(&copying, &[("job", copy), ("sums", sums)]);
    let block = slice_rows(refresh).max(rows / MOST_BLOCKS).max(1 << 16);
    writer.execute(copying.tuning("min_insert_block_size_rows", block)).await?;

    let bounds =
        compare::slice_bounds(definition, comparison, slice_rows(refresh).max(rows / MOST_SLICES));
    let bounds =
        parameters.iter().fold(Request::from(bounds), |it, (name, job)| it.param(name, job));
    let bounds: Vec<String> = writer.fetch_column(bounds).await?;
    let ends = bounds.iter().filter_map(|it| it.parse().ok()).map(Some).chain([None]);
    let mut from = None;
    for (before, done) in ends.zip(0..) {
        refresh.progress(rows / (bounds.len() as u64 + 1) * done, rows);
        let find = compare::find_changed_in(definition, comparison, KeySlice { from, before });
        reread_keys(refresh, &find, &parameters, force, knows).await?;
        from = before;
    }
    refresh.cx.writer.drop_job(copy).await
}
