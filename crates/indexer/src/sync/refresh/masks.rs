//! Removes the rows that a lightweight `DELETE` has masked, without comparing the rest of their parts.

use ontograph_planner::emit::batch::masks;
use ontograph_planner::{Force, LedgerKnows};

use super::Refresh;
use super::compare::slice_rows;
use super::queue::{enqueue, reread_job};
use crate::error::Error;

/// Returns false if it cannot be sure to have found them all. The parts must then be compared.
pub(super) async fn remove_masked(refresh: &Refresh<'_>, parts: &[String]) -> Result<bool, Error> {
    let (writer, definition, most) = (refresh.cx.writer, refresh.definition, slice_rows(refresh));
    let job = match enqueue(refresh, &masks::find_masked(definition, parts, most), &[]).await {
        // A row may have been deleted just because its key cannot be computed.
        Err(error) if error.may_come_from_a_row() || error.is_denied() => return Ok(false),
        job => job?,
    };
    // A part that is there now was there for that statement too. A merge would have dropped the rows.
    let counts = writer.client.over_lake(masks::count_masked(definition, parts));
    let counts: Vec<u64> = writer.fetch_column(counts).await?;
    reread_job(refresh, job, Force::Nothing, LedgerKnows::All).await?;
    Ok(counts.len() == parts.len() && counts.iter().sum::<u64>() <= most)
}
