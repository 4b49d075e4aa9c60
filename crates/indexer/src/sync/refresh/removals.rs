//! Holds a consumer that would lose more of its rows than `max_removed` allows.

use ontograph_planner::emit::batch::{compare, removals};
use ontograph_planner::{Comparison, RowsToFind, Selection};
use sql::Select;

use super::Refresh;
use crate::error::Error;
use crate::lake::Pending;
use crate::options::removal_limit;

pub(super) struct Allowance {
    rows: u64,
    most: u64,
    removed: u64,
}

/// Call it before the log is worked off. The source is read only if the log alone could be too much.
pub(super) async fn require_few_removals(refresh: &Refresh<'_>) -> Result<(), Error> {
    let (definition, record) = (refresh.definition, refresh.record.lock().await.clone());
    if record.log.is_empty() {
        return Ok(());
    }
    let Some(share) = removal_limit(refresh.cx.options, refresh.plan, &definition.name) else {
        refresh.update(|record| record.rows_at_least = 0).await;
        return Ok(());
    };
    let bound = most_removed(refresh, &record.log).await?;
    let mut rows = record.rows_at_least;
    if bound.is_none_or(|it| it > share.of(rows)) {
        rows = count(refresh, removals::count_applied(definition), 0).await?;
    }
    let most = share.of(rows);
    let removed = match bound.filter(|it| *it <= most) {
        Some(bound) => bound,
        None => {
            // A reload can begin just after the count.
            *refresh.allowance.lock().await = Some(Allowance { rows, most, removed: 0 });
            count(refresh, removals::count_missing(definition), 0).await?
        }
    };
    if removed > most {
        return Err(Error::Held { consumer: definition.name.clone(), removed, rows });
    }
    refresh.update(|record| record.rows_at_least = rows.saturating_sub(removed)).await;
    Ok(())
}

/// Call it before a resolved batch is applied.
pub(super) async fn require_allowance(refresh: &Refresh<'_>, batch: u64) -> Result<(), Error> {
    let mut allowance = refresh.allowance.lock().await;
    let Some(Allowance { rows, most, removed }) = &mut *allowance else { return Ok(()) };
    *removed += count(refresh, removals::count_in_batch(refresh.definition), batch).await?;
    match removed > most {
        true => Err(Error::Held {
            consumer: refresh.definition.name.clone(),
            removed: *removed,
            rows: *rows,
        }),
        false => Ok(()),
    }
}

/// Each row that has arrived can remove one, and so can each that was read from a part that has changed.
/// `None` if the log says less than that.
async fn most_removed(refresh: &Refresh<'_>, log: &Pending) -> Result<Option<u64>, Error> {
    let is_placed = log.to_recheck.is_empty() && log.marked.is_empty() && !log.may_have_vanished;
    let Some(snapshot) = refresh.snapshot().filter(|_| is_placed) else { return Ok(None) };
    let arrived =
        snapshot.rows_in(&Selection { blocks: Some(log.blocks()), ..Selection::default() });
    let mut suspected = log.lost.clone();
    suspected.join(&log.rewritten);
    if suspected.is_empty() {
        return Ok(Some(arrived));
    }
    let selection = Selection { spans: Some(suspected.spans()), ..Selection::default() };
    let comparison = Comparison { selection, finds: RowsToFind::Lost, buckets: None };
    Ok(Some(
        arrived
            + count(refresh, compare::count_recorded(refresh.definition, &comparison), 0).await?,
    ))
}

async fn count(refresh: &Refresh<'_>, query: Select, batch: u64) -> Result<u64, Error> {
    let writer = refresh.cx.writer;
    Ok(writer
        .fetch_column(writer.client.over_lake(query).param("batch", batch))
        .await?
        .pop()
        .unwrap_or(0))
}
