//! Adds what the ledgers, the stages and the queue of stored format 1 lack. Each change can be
//! repeated, and rewrites no row.

use sql::Alteration;

use super::topology::{Ddl, Topology};
use crate::bind::{BY_BLOCK, SIDES, bookkeeping};
use crate::schema::queue::identity_columns;
use crate::schema::{Address, Column};

/// Makes these changes wherever the table is: on this server, or as a part on every shard.
pub fn widen(
    topology: &Topology,
    graph: &str,
    table: &str,
    is_part: bool,
    changes: Vec<Alteration>,
) -> Ddl {
    let table = sql::table(graph, table);
    let address = Address { shard: is_part.then(|| table.clone()), table };
    Ddl { may_lack_table: true, ..topology.alter(&address, changes) }
}

/// A `Distributed` table has no indexes.
pub fn ledger(is_distributed: bool) -> Vec<Alteration> {
    let indexes = BY_BLOCK.map(|it| Alteration::AddIndex(it.into()));
    let indexes = indexes.into_iter().filter(|_| !is_distributed);
    bookkeeping().into_iter().map(add).chain(indexes).collect()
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
