//! A batch is staged, saved in the consumer's record, and only then applied. A run that finds a
//! saved batch applies it again first, so half-written edges are retracted even if the lake has
//! changed since.

use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::join_all;
use ontograph_planner::emit::batch::{apply, checks, find, stage};
use ontograph_planner::emit::rollup::cells;
use ontograph_planner::emit::{store, unfit};
use ontograph_planner::{Force, Selection};
use serde::Deserialize;
use sql::Insert;

use super::Refresh;
use super::checks::{add_unfit, count_unfit, require_distinct_ids, unlisted_blocks};
use crate::context::Mode;
use crate::error::Error;
use crate::lake::BlockSet;
use crate::store::Batch;

pub(super) async fn finish_batches(refresh: &Refresh<'_>) -> Result<(), Error> {
    let record = refresh.record.lock().await.clone();
    for batch in record.batches {
        apply_batch(refresh, batch).await?;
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

/// Applies new rows as one batch, against the ledger. The lake is read again only for keys that those
/// two cannot decide. Returns false if a row may have made the read fail: that row may be superseded,
/// so the caller compares whole keys instead.
pub(super) async fn apply_arrivals(
    refresh: &Refresh<'_>,
    selection: &Selection,
    rows: u64,
) -> Result<bool, Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    refresh.progress(0, rows);
    let id = writer.stamp();
    let batch = [("batch", id)];
    match writer.insert(&stage::read(definition, selection), &batch).await {
        Ok(0) => return Ok(true),
        Ok(_) => {}
        Err(error) if definition.can_fail() && error.may_come_from_a_row() => {
            return writer.execute(stage::drop_batch(definition, id)).await.map(|_| false);
        }
        Err(error) => return Err(error),
    }
    let has_written = refresh.record.lock().await.has_written;
    let known = if has_written {
        writer.insert(&stage::ledger_of_read_keys(definition), &batch).await?
    } else {
        0
    };
    let resolve = match known {
        0 => stage::resolve_new_keys(definition),
        _ => stage::resolve_arrivals(definition),
    };
    let resolved = resolve_batch(refresh, &resolve, id).await?;
    let mut unsure = None;
    if resolved.changes > 0 && known > 0 && stage::may_be_unsure(definition) {
        unsure = Some(enqueue(refresh, &find::find_unsure(definition), &batch).await?);
    }
    commit_batch(refresh, Batch { id, rewrites_edges: false }, resolved).await?;
    if let Some(job) = unsure {
        reread_job(refresh, job, Force::Nothing, 1).await?;
    }
    Ok(true)
}

async fn resolve_batch(
    refresh: &Refresh<'_>,
    resolve: &Insert,
    batch: u64,
) -> Result<Resolved, Error> {
    let parameters = [("batch", batch)];
    let (changes, unlisted) = tokio::join!(
        refresh.cx.writer.insert(resolve, &parameters),
        unlisted_blocks(refresh, checks::blocks_of_batch(refresh.definition), batch),
    );
    Ok(Resolved { changes: changes?, unlisted: unlisted? })
}

/// Queues the keys that `find` selects, and applies all their lake rows again.
pub(super) async fn reread_keys(
    refresh: &Refresh<'_>,
    find: &Insert,
    parameters: &[(&str, u64)],
    force: Force,
) -> Result<(), Error> {
    let job = enqueue(refresh, find, parameters).await?;
    reread_job(refresh, job, force, 1).await
}

pub(super) async fn enqueue(
    refresh: &Refresh<'_>,
    find: &Insert,
    parameters: &[(&str, u64)],
) -> Result<Job, Error> {
    let id = refresh.cx.writer.stamp();
    let own = [("job", id), ("chunk_rows", refresh.cx.options.batch_rows)];
    Ok(Job { id, keys: refresh.cx.writer.insert(find, &[parameters, &own].concat()).await? })
}

/// Takes `lanes` chunks at once. No key is in two lanes.
pub(super) async fn reread_job(
    refresh: &Refresh<'_>,
    job: Job,
    force: Force,
    lanes: u64,
) -> Result<(), Error> {
    if job.keys == 0 {
        return Ok(());
    }
    refresh.progress(0, job.keys);
    let (chunks, done) = (list_chunks(refresh, job, lanes).await?, AtomicU64::new(0));
    let work = |lane| {
        let (chunks, done) = (&chunks, &done);
        async move {
            for chunk in chunks.iter().filter(|chunk| chunk.number % lanes == lane) {
                reread_chunk(refresh, job.id, chunk.number, force).await?;
                refresh
                    .progress(done.fetch_add(chunk.keys, Ordering::Relaxed) + chunk.keys, job.keys);
            }
            Ok(())
        }
    };
    join_all((0..lanes).map(work)).await.into_iter().collect::<Result<(), Error>>()?;
    refresh.cx.writer.drop_job(job.id).await
}

async fn list_chunks(refresh: &Refresh<'_>, job: Job, lanes: u64) -> Result<Vec<Chunk>, Error> {
    let (writer, size) = (refresh.cx.writer, refresh.cx.options.batch_rows);
    if lanes == 1 {
        return Ok((0..job.keys.div_ceil(size))
            .map(|number| Chunk { number, keys: size })
            .collect());
    }
    writer.fetch(store::chunks(writer.graph(), job.id)).await
}

async fn reread_chunk(
    refresh: &Refresh<'_>,
    job: u64,
    chunk: u64,
    force: Force,
) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let id = writer.stamp();
    let parameters = [("batch", id), ("job", job), ("chunk", chunk)];
    writer.insert(&stage::ledger_of_queued_keys(definition), &parameters).await?;
    // A partial run leaves rows in the log, which may be at paths that the ledger does not know.
    let is_narrow = refresh.cx.mode == Mode::Repair || refresh.cx.options.has_window();
    let has_unread_rows = is_narrow && !refresh.record.lock().await.log.is_empty();
    writer.insert(&stage::read_queued(definition, has_unread_rows), &parameters).await?;
    let resolved =
        resolve_batch(refresh, &stage::resolve_whole_keys(definition, force), id).await?;
    commit_batch(refresh, Batch { id, rewrites_edges: force == Force::Everything }, resolved).await
}

async fn commit_batch(
    refresh: &Refresh<'_>,
    batch: Batch,
    resolved: Resolved,
) -> Result<(), Error> {
    if resolved.changes == 0 {
        let drop_batch = stage::drop_batch(refresh.definition, batch.id);
        return refresh.cx.writer.execute(drop_batch).await.map(drop);
    }
    let counting = count_unfit(refresh, unfit::in_batch(refresh.definition), batch.id);
    let (distinct, unfit) = tokio::join!(require_distinct_ids(refresh, batch.id), counting);
    let unfit = distinct.and(unfit)?;
    invalidate_rollups(refresh, batch).await?;
    refresh
        .save(|record| {
            refresh.note_writing(record, &resolved.unlisted);
            add_unfit(record, unfit);
            record.batches.push(batch);
        })
        .await?;
    apply_batch(refresh, batch).await
}

/// Marks the cells that the batch's nodes are in as invalid. Once it is applied, nothing says which
/// they were.
async fn invalidate_rollups(refresh: &Refresh<'_>, batch: Batch) -> Result<(), Error> {
    let writer = refresh.cx.writer;
    if !refresh.record.lock().await.has_written {
        return Ok(());
    }
    let rollups = refresh.plan.rollups.iter().filter(|it| it.node() == refresh.definition.name);
    let inserts =
        rollups.filter_map(|rollup| cells::invalidate_replaced(rollup, refresh.definition));
    let parameters = [("batch", batch.id), ("stamp", writer.stamp())];
    let statements: Vec<_> = inserts.map(|it| writer.statement(&it, &parameters)).collect();
    writer.execute_all(statements).await
}

/// Its end need not be saved: once the batch is dropped from the stage, applying it again writes
/// nothing.
async fn apply_batch(refresh: &Refresh<'_>, batch: Batch) -> Result<(), Error> {
    let writer = refresh.cx.writer;
    let force = if batch.rewrites_edges { Force::Everything } else { Force::Nothing };
    let application = apply::apply(refresh.definition, force);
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

struct Resolved {
    changes: u64,
    unlisted: BlockSet,
}

/// Keys in the queue.
#[derive(Clone, Copy)]
pub(super) struct Job {
    id: u64,
    pub keys: u64,
}

#[derive(Deserialize)]
struct Chunk {
    number: u64,
    keys: u64,
}
