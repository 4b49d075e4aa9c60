//! What the ledgers, the stages and the queue of stored format 1 lack.

use crate::bind::{BY_BLOCK, SIDES, bookkeeping};
use crate::schema::Column;
use crate::schema::queue::identity_columns;

/// The action of an `ALTER TABLE`, which can be repeated and rewrites no row. A `Distributed` table
/// has no indexes.
pub fn widen_ledger(is_distributed: bool) -> String {
    let index = format!(", ADD INDEX IF NOT EXISTS {}", BY_BLOCK.join(" "));
    added(bookkeeping()) + if is_distributed { "" } else { &index }
}

pub fn widen_stage() -> String {
    format!("{}, MODIFY COLUMN _og_side {SIDES}", added(bookkeeping()))
}

pub fn widen_queue() -> String {
    added(identity_columns())
}

fn added(columns: impl IntoIterator<Item = Column>) -> String {
    let add =
        |it: Column| format!("ADD COLUMN IF NOT EXISTS {} {}", sql::name(it.name), it.data_type);
    sql::list(columns.into_iter().map(add))
}
