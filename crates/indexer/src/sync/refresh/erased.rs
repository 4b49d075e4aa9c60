//! What a refresh does besides while anything is erased. The ledger lacks those rows, so some of its
//! short cuts no longer hold.

use ontograph_planner::emit::batch::{erased, holders};
use ontograph_planner::{Force, RowsToFind, Selection};

use super::Refresh;
use super::batch::invalidate_all_cells;
use super::checks::recount_unfit;
use super::compare::compare_with_ledger;
use crate::client::Request;
use crate::error::Error;
use crate::lake::Ranges;
use crate::store::Consumer;

/// Logs the work that only the definition can tell.
pub(super) async fn mend_after_erasure(refresh: &Refresh<'_>) -> Result<(), Error> {
    let (definition, record) = (refresh.definition, refresh.record.lock().await.clone());
    if !record.erased.need_mending {
        return Ok(());
    }
    if record.has_written {
        recount_unfit(refresh).await?;
    }
    // An erased node may now come from a peer, whose ledger the erasure has not touched. Rows with a tenant
    // column are still in the ledger, and the batch that takes them back sees to that.
    let has_left_gaps = definition.has_peers() && definition.erasing_column().is_none();
    if let Some(derive) = holders::derive_all(definition).filter(|_| has_left_gaps) {
        invalidate_all_cells(refresh).await?;
        refresh.cx.writer.derive(&[derive], 0).await?;
        refresh.update(|record| record.changed = refresh.cx.writer.stamp()).await;
    }
    let mend = |record: &mut Consumer| {
        // Another row may have to give a node that an erased one gave.
        record
            .log
            .mark((definition.shares_nodes() && record.has_written).then_some(Ranges::EVERYTHING));
        if definition.erasing_column().is_some() && record.has_written {
            record.log.recompute();
        }
        record.erased.need_mending = false;
    };
    refresh.update(mend).await;
    Ok(())
}

/// Finds the erased rows that a change in a joined table has given to another tenant.
pub(super) async fn fetch_rejoined(refresh: &Refresh<'_>) -> Result<(), Error> {
    if !refresh.definition.has_erasures() || !refresh.definition.is_placed_by_join() {
        return Ok(());
    }
    compare_with_ledger(refresh, Force::Nothing, Selection::default(), RowsToFind::Changed).await
}

/// Finds the rows of the namespaces that have left an erased path after the stamp `since`.
pub(super) async fn fetch_returned(refresh: &Refresh<'_>, since: u64) -> Result<(), Error> {
    let Some(count) = erased::count_returned(refresh.definition) else { return Ok(()) };
    let counts: Vec<u64> =
        refresh.cx.writer.fetch_column(Request::from(count).param("since", since)).await?;
    match counts.iter().any(|it| *it > 0) {
        true => {
            compare_with_ledger(refresh, Force::Nothing, Selection::default(), RowsToFind::Changed)
                .await
        }
        false => Ok(()),
    }
}
