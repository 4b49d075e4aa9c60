//! Lowers an ontology into ClickHouse SQL. Pure: it reads nothing and runs nothing.
//!
//! ```text
//! Ontology + Layout --schema--> tables
//! Ontology + Layout + Lake --bind--> Plan --emit--> statements
//! two ontologies, or two plans --meaning--> what differs
//! ```
//!
//! This crate serves `ontograph-indexer`. Its interface and the SQL that it writes may change in
//! any release.

mod bind;
mod digest;
pub mod emit;
mod lake;
pub mod meaning;
pub mod names;
mod problem;
mod schema;

pub use bind::audit::{Audit, Lookup, Probe, Sample};
pub use bind::rollup::PlannedRollup;
pub use bind::{
    Clock, Definition, PathRole, PathSource, Plan, Unplanned, Volatility, join_table_name,
};
pub use emit::access::{Access, Grant, InvalidTenant, READER_SETTINGS, Roles, Rules, Tenant};
pub use emit::batch::apply::Application;
pub use emit::batch::compare::{Comparison, Finds, Slice};
pub use emit::batch::stage::Force;
pub use emit::build::KeyRange;
pub use emit::detours::{Detours, LaggingConsumer};
pub use emit::doctor::{Reference, RowCounter};
pub use emit::export::{Excerpt, Field, InvalidPrefix, PathPrefix};
pub use emit::foreign::{Foreign, Passage, Side, seen_table};
pub use emit::lake_repair::{
    ChangeEntry, ChangeTable, Formula, Marking, Qualified, REPAIR_PREFIX, ReinsertNames,
    ReinsertProblem, Reinsertion, WiredTable, WiredView, Wiring,
};
pub use emit::moves::retract::WrongEntry;
pub use emit::source::selection::{Blocks, Selection, Spans};
pub use emit::topology::{Ddl, Delivery, Topology};
pub use emit::verify::{PendingWork, Scratch, Subject};
pub use lake::{
    Behind, Class, Columns, DataType, Doubt, Front, Lake, LakeTable, Merging, Replicator,
    ask_unsettled, is_known_unsettled,
};
pub use meaning::diff::{Change, Impact, diff};
pub use meaning::inheritance::{Inheritance, TableCopy};
pub use names::layout::{
    FENCE, FOREIGN_ROWS, Layout, PATH_CHANGES, QUEUE, Staged, fence, fenced_name,
};
pub use problem::{Cause, Problem, WrongType};
pub use schema::history::History;
pub use schema::queue::queue_table;
pub use schema::{Address, Column, Schema, Table, View};
