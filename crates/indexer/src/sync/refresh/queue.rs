//! Keys that wait in the queue to be read again, a chunk at a time.

use ontograph_planner::emit::batch::{lone, resolve, stage};
use ontograph_planner::{Force, LedgerKnows};
use sql::Insert;

use super::Refresh;
use super::batch::{commit_batch, resolve_batch};
use super::checks::Survey;
use crate::context::Mode;
use crate::error::Error;
use crate::store::Batch;

/// Keys in the queue.
#[derive(Clone, Copy)]
pub(super) struct Job {
    pub id: u64,
    pub keys: u64,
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

/// Queues the keys that `find` selects, and applies all their lake rows again.
pub(super) async fn reread_keys(
    refresh: &Refresh<'_>,
    find: &Insert,
    parameters: &[(&str, u64)],
    force: Force,
    knows: LedgerKnows,
) -> Result<(), Error> {
    reread_job(refresh, enqueue(refresh, find, parameters).await?, force, knows).await
}

/// `knows` is what the ledger knows once the log has been worked off.
pub(super) async fn reread_job(
    refresh: &Refresh<'_>,
    job: Job,
    force: Force,
    knows: LedgerKnows,
) -> Result<(), Error> {
    if job.keys == 0 {
        return Ok(());
    }
    // A partial run leaves rows in the log, which may be where the ledger knows none.
    let is_narrow = refresh.cx.mode == Mode::Repair || refresh.cx.options.has_window();
    let record = refresh.record.lock().await.clone();
    let has_unread_rows = is_narrow && !record.log.is_empty();
    // Nor does it know where a key's erased copies are.
    let may_have_erased_copies = refresh.definition.has_erasures()
        && (knows != LedgerKnows::All || record.erased.have_split_keys);
    let knows = if has_unread_rows || may_have_erased_copies { LedgerKnows::Some } else { knows };
    let size = refresh.cx.options.batch_rows;
    for chunk in 0..job.keys.div_ceil(size) {
        refresh.progress(chunk * size, job.keys);
        reread_chunk(refresh, job.id, chunk, force, knows).await?;
    }
    refresh.progress(job.keys, job.keys);
    refresh.cx.writer.drop_job(job.id).await
}

async fn reread_chunk(
    refresh: &Refresh<'_>,
    job: u64,
    chunk: u64,
    force: Force,
    knows: LedgerKnows,
) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let id = writer.stamp();
    let parameters = [("batch", id), ("job", job), ("chunk", chunk)];
    writer.insert(&stage::ledger_of_queued_keys(definition), &parameters).await?;
    writer.insert(&stage::read_queued(definition, knows), &parameters).await?;
    let survey = Survey::of(refresh, id).await?;
    let resolve = match survey.are_lone {
        true => lone::whole_keys(definition, survey.has_lookups, force),
        false => resolve::whole_keys(definition, force),
    };
    if resolve_batch(refresh, &resolve, id).await? {
        let batch = Batch { id, rewrites_edges: force == Force::Everything, is_move: false };
        commit_batch(refresh, batch, &survey).await?;
    }
    Ok(())
}
