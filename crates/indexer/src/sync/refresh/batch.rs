//! A batch is staged, saved in the consumer's record, and only then applied. A run that finds a
//! saved batch applies it again first, so half-written edges are retracted even if the lake has
//! changed since.

use ontograph_planner::emit::batch::{apply, stage};
use ontograph_planner::emit::rollup::cells;
use ontograph_planner::emit::unfit;
use ontograph_planner::{BatchKind, Force};
use sql::Insert;

use super::Refresh;
use super::checks::{Survey, add_unfit, count_unfit, note_erased, require_distinct_ids};
use super::removals::require_allowance;
use crate::error::Error;
use crate::store::Batch;

pub(super) async fn finish_batches(refresh: &Refresh<'_>) -> Result<(), Error> {
    let record = refresh.record.lock().await.clone();
    for batch in record.batches {
        apply_batch(refresh, batch, false).await?;
    }
    let stage = refresh.definition.stage();
    let may_have_leftovers =
        refresh.cx.writer.lease.follows_unclean_exit || record.last_error.is_some();
    if may_have_leftovers && refresh.graph.has(&stage.name) {
        drop_earlier_batches(refresh).await?;
    }
    Ok(())
}

/// Drops the staged batches that an earlier run never saved. A successor's have higher numbers.
async fn drop_earlier_batches(refresh: &Refresh<'_>) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let batches = writer.fetch_column(stage::batches_before(definition, writer.stamp())).await?;
    let drops: Vec<_> = batches.into_iter().map(|it| stage::drop_batch(definition, it)).collect();
    writer.execute_all(drops).await
}

/// Resolves a batch whose rows are staged. Returns whether that left anything to apply.
pub(super) async fn resolve_batch(
    refresh: &Refresh<'_>,
    resolve: &Insert,
    batch: u64,
) -> Result<bool, Error> {
    let writer = refresh.cx.writer;
    let has_changes = writer.insert(resolve, &[("batch", batch)]).await? > 0;
    if !has_changes {
        writer.execute(stage::drop_batch(refresh.definition, batch)).await?;
    }
    Ok(has_changes)
}

/// Saves a resolved batch, and applies it.
pub(super) async fn commit_batch(
    refresh: &Refresh<'_>,
    batch: Batch,
    survey: &Survey,
) -> Result<(), Error> {
    // A move changes no id and no value.
    let unfit = unfit::in_batch(refresh.definition).filter(|_| survey.has_unfit && !batch.is_move);
    let distinct = async {
        if batch.is_move { Ok(()) } else { require_distinct_ids(refresh, batch.id).await }
    };
    let (distinct, unfit) = tokio::join!(distinct, count_unfit(refresh, unfit, batch.id));
    let unfit = distinct.and(unfit)?;
    require_allowance(refresh, batch.id).await?;
    note_erased(refresh, batch.id, survey).await?;
    invalidate_rollups(refresh, batch).await?;
    refresh
        .save(|record| {
            refresh.note_writing(record, &survey.unlisted(refresh));
            add_unfit(record, unfit);
            record.batches.push(batch);
        })
        .await?;
    apply_batch(refresh, batch, survey.are_lone).await
}

/// Marks the cells that the batch's nodes are in as invalid. Once it is applied, nothing says which
/// they were.
async fn invalidate_rollups(refresh: &Refresh<'_>, batch: Batch) -> Result<(), Error> {
    let writer = refresh.cx.writer;
    if !refresh.record.lock().await.has_written && !refresh.definition.has_peers() {
        return Ok(());
    }
    let inserts = refresh
        .rollups()
        .filter_map(|rollup| cells::invalidate_replaced(rollup, refresh.definition));
    let parameters = [("batch", batch.id), ("stamp", writer.stamp())];
    let statements: Vec<_> = inserts.map(|it| writer.statement(&it, &parameters)).collect();
    writer.execute_all(statements).await
}

/// Call it before all nodes are derived again: any of those that a peer wrote may be replaced.
pub(super) async fn invalidate_all_cells(refresh: &Refresh<'_>) -> Result<(), Error> {
    let writer = refresh.cx.writer;
    for rollup in refresh.rollups().filter(|_| refresh.definition.has_peers()) {
        let parameters = [("since", u64::MAX), ("stamp", writer.stamp())];
        writer.insert(&cells::invalidate_all(rollup), &parameters).await?;
    }
    Ok(())
}

/// Its end need not be saved: once the batch is dropped from the stage, applying it again writes
/// nothing.
async fn apply_batch(refresh: &Refresh<'_>, batch: Batch, are_lone: bool) -> Result<(), Error> {
    let writer = refresh.cx.writer;
    let force = if batch.rewrites_edges { Force::Everything } else { Force::Nothing };
    let kind = match (batch.is_move, are_lone) {
        (true, _) => BatchKind::Move,
        (false, true) => BatchKind::Lone,
        (false, false) => BatchKind::Any,
    };
    let application = apply::apply(refresh.definition, force, kind);
    let parameters = [("batch", batch.id), ("stamp", writer.stamp())];
    let direct = application.direct.iter().map(|it| writer.statement(it, &parameters));
    writer.execute_all(direct).await?;
    writer.derive(&application.derived, batch.id).await?;
    writer.execute(stage::drop_batch(refresh.definition, batch.id)).await?;
    refresh
        .update(|record| {
            record.batches.retain(|other| *other != batch);
            record.changed = writer.stamp();
        })
        .await;
    Ok(())
}
