//! Gives rows their new paths, from what the ledger and the graph hold. The lake is read only for a key
//! with several copies, since a new path can change which of them is current, and for one that is no
//! longer withheld.

use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::join_all;
use ontograph_planner::emit::batch::{find, lone, stage};
use ontograph_planner::emit::store;
use ontograph_planner::{Force, LedgerKnows};
use serde::Deserialize;

use super::Refresh;
use super::batch::{commit_batch, resolve_batch};
use super::checks::Survey;
use super::queue::{Job, enqueue, reread_job};
use crate::error::Error;
use crate::store::Batch;

#[derive(Deserialize)]
struct Chunk {
    number: u64,
    keys: u64,
}

/// Applies the paths that were recorded after the stamp `since`. Returns how many keys they affect.
pub(super) async fn apply_moves(refresh: &Refresh<'_>, since: u64) -> Result<u64, Error> {
    // A move can break a tie with an erased copy, so such keys are read again.
    let has_split_keys =
        refresh.definition.has_erasures() && refresh.record.lock().await.erased.have_split_keys;
    let lanes = if has_split_keys { 1 } else { refresh.cx.options.workers };
    let Some(find) = find::find_moved(refresh.definition, lanes) else { return Ok(0) };
    let job = enqueue(refresh, &find, &[("since", since)]).await?;
    if job.keys == 0 {
        return Ok(0);
    }
    if refresh.definition.has_erasures() || refresh.definition.follows_enrolment() {
        refresh.update(|record| record.rows_at_least = 0).await;
    }
    if has_split_keys {
        return reread_job(refresh, job, Force::Nothing, LedgerKnows::All).await.map(|()| job.keys);
    }
    refresh.progress(0, job.keys);
    let (chunks, done) = (list_chunks(refresh, job, lanes).await?, AtomicU64::new(0));
    // No key is in two lanes.
    let work = |lane| {
        let (chunks, done) = (&chunks, &done);
        async move {
            for chunk in chunks.iter().filter(|chunk| chunk.number % lanes == lane) {
                move_chunk(refresh, job.id, chunk.number).await?;
                refresh
                    .progress(done.fetch_add(chunk.keys, Ordering::Relaxed) + chunk.keys, job.keys);
            }
            Ok(())
        }
    };
    join_all((0..lanes).map(work)).await.into_iter().collect::<Result<(), Error>>()?;
    refresh.cx.writer.drop_job(job.id).await?;
    Ok(job.keys)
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

async fn move_chunk(refresh: &Refresh<'_>, job: u64, chunk: u64) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let id = writer.stamp();
    let parameters = [("batch", id), ("job", job), ("chunk", chunk)];
    writer.insert(&stage::ledger_of_queued_keys(definition), &parameters).await?;
    let survey = Survey::of(refresh, id).await?;
    let resolve = lone::moved_keys(definition, survey.has_lookups, survey.are_lone);
    if !resolve_batch(refresh, &resolve, id).await? {
        return Ok(());
    }
    let mut unsure = None;
    if !survey.are_lone || definition.follows_enrolment() {
        unsure = Some(enqueue(refresh, &find::find_unsure(definition), &[("batch", id)]).await?);
    }
    commit_batch(refresh, Batch { id, rewrites_edges: false, is_move: true }, &survey).await?;
    match unsure {
        Some(job) => reread_job(refresh, job, Force::Nothing, LedgerKnows::All).await,
        None => Ok(()),
    }
}
