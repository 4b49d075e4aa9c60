//! Lowers an ontology into ClickHouse SQL. Pure: it reads nothing and runs nothing.
//!
//! ```text
//! Ontology + Layout          --Schema::new-->  tables and views
//! Ontology + Layout + Lake   --Plan::new---->  definitions  --their methods-->  statements
//! ```
//!
//! This crate serves `ontograph-indexer`. Its interface and the SQL that it
//! writes may change in any release.

mod access;
mod definition;
mod detours;
mod diff;
mod foreign;
mod history;
mod inheritance;
mod lake;
mod layout;
pub mod mark;
mod problem;
mod rollup;
mod schema;
mod statements;
mod topology;
pub mod upgrade;

use sha2::{Digest, Sha256};

pub use access::{Access, Grant, InvalidTenant, READER_SETTINGS, Roles, Rules, Tenant};
pub use definition::audit::{Audit, Lookup, Probe, Sample};
pub use definition::{
    Clock, Definition, PathRole, PathSource, Plan, Unplanned, Volatility, join_table_name,
};
pub use detours::{Detours, Laggard};
pub use diff::{Change, Impact, diff};
pub use foreign::{Foreign, Passage, Side, seen_table};
pub use history::History;
pub use inheritance::{Bequest, Inheritance};
pub use lake::{
    Behind, Class, Columns, DataType, Doubt, Front, Lake, LakeTable, Merging, Replicator,
    ask_unsettled, is_known_unsettled,
};
pub use layout::{FENCE, FOREIGN_ROWS, Layout, PATH_CHANGES, QUEUE, Staged, fence, fenced_name};
pub use problem::{Cause, Problem, WrongType};
pub use rollup::PlannedRollup;
pub use schema::queue::queue_table;
pub use schema::{Column, Schema, Table, View};
pub use statements::*;
pub use topology::{Address, Ddl, Delivery, Topology};

/// A short hash of a list. Graphs store it, so it must never change.
fn digest(facts: impl IntoIterator<Item = String>) -> String {
    let hash = facts
        .into_iter()
        .fold(Sha256::new(), |hash, fact| hash.chain_update(fact).chain_update([0]));
    hex::encode(&hash.finalize()[..8])
}
