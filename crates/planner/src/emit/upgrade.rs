//! Adds what the ledgers, the stages and the queue of stored format 1 lack. Each change can be
//! repeated, and rewrites no row.

use sql::Alteration;

use crate::bind::{BY_BLOCK, SIDES, bookkeeping};
use crate::schema::Column;
use crate::schema::queue::identity_columns;

/// A `Distributed` table has no indexes.
pub fn ledger(is_distributed: bool) -> Vec<Alteration> {
    let index = (!is_distributed).then(|| Alteration::AddIndex(BY_BLOCK.join(" ")));
    bookkeeping().into_iter().map(add).chain(index).collect()
}

pub fn stage() -> Vec<Alteration> {
    let sides = Alteration::ModifyColumn { name: "_og_side", data_type: SIDES.into() };
    bookkeeping().into_iter().map(add).chain([sides]).collect()
}

pub fn queue() -> Vec<Alteration> {
    identity_columns().map(add).into()
}

fn add(column: Column) -> Alteration {
    Alteration::AddColumn { name: column.name, data_type: column.data_type }
}

// SHIM: pass `ledger`, `stage` and `queue` to `Topology::alter_table`, and delete these three.
pub fn widen_ledger(is_distributed: bool) -> String {
    sql::list(ledger(is_distributed))
}

pub fn widen_stage() -> String {
    sql::list(stage())
}

pub fn widen_queue() -> String {
    sql::list(queue())
}
