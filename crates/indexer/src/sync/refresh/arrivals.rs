//! New rows that fit in one batch.

use ontograph_planner::emit::batch::{find, lone, resolve, stage};
use ontograph_planner::{Force, LedgerKnows, Selection};

use super::Refresh;
use super::batch::{commit_batch, resolve_batch};
use super::checks::{Survey, has_contested_key};
use super::queue::{enqueue, reread_job};
use crate::error::Error;
use crate::store::{Batch, Consumer};

/// Applies them against the ledger. The lake is read again only for keys that those two cannot decide.
/// Returns false if a row may have made the read fail: that row may be superseded, so the caller compares
/// whole keys instead. So it does if an erased row, which the ledger lacks, may outrank one of them.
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
    let Consumer { has_written, erased, .. } = refresh.record.lock().await.clone();
    let are_new =
        !has_written || writer.insert(&stage::ledger_of_read_keys(definition), &batch).await? == 0;
    let mut survey = Survey::of(refresh, id).await?;
    if definition.has_erasures() && *selection != Selection::default() && !survey.outranks(&erased)
    {
        return writer.execute(stage::drop_batch(definition, id)).await.map(|_| false);
    }
    if !survey.are_lone && !are_new {
        survey.are_lone = !has_contested_key(refresh, id).await?;
    }
    let (resolve, may_be_unsure) = match (survey.are_lone, are_new) {
        (true, _) => (lone::arrivals(definition, survey.has_lookups), false),
        (false, true) => (resolve::new_keys(definition), false),
        (false, false) => (resolve::arrivals(definition), resolve::may_be_unsure(definition)),
    };
    if !resolve_batch(refresh, &resolve, id).await? {
        return Ok(true);
    }
    let mut unsure = None;
    if may_be_unsure {
        unsure = Some(enqueue(refresh, &find::find_unsure(definition), &batch).await?);
    }
    commit_batch(refresh, Batch { id, rewrites_edges: false, is_move: false }, &survey).await?;
    if let Some(job) = unsure {
        reread_job(refresh, job, Force::Nothing, LedgerKnows::Most).await?;
    }
    Ok(true)
}
