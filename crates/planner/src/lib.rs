//! Lowers an ontology into ClickHouse SQL. Pure: it reads nothing and runs nothing.
//!
//! ```text
//! Ontology + Layout --schema--> tables and views
//! Ontology + Layout + Lake --bind--> Plan --emit--> statements
//! two ontologies, or two plans --meaning--> what differs
//! Ontology + Lake + Plan --audit--> all that does not fit
//! ```
//!
//! `convert` says what each lake type becomes, and `names` what each table is called.
//!
//! This crate serves `ontograph-indexer`. Its interface and the SQL that it writes may change in
//! any release.

mod audit;
mod bind;
mod convert;
mod digest;
pub mod emit;
mod lake;
pub mod meaning;
pub mod names;
mod problem;
mod schema;

pub use audit::{Audit, Probe, ReferenceCheck, Sample};
pub use bind::rollup::PlannedRollup;
pub use bind::{
    Definition, PathRole, PathSource, Plan, Unplanned, Volatility, assume_missing_tables,
};
pub use convert::Clock;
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
pub use emit::selection::{Blocks, Selection, Spans};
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
pub use schema::edge_kinds::join_table_name;
pub use schema::history::History;
pub use schema::queue::queue_table;
pub use schema::{Address, Column, Schema, Table, View};

/// Binds an ontology to a lake. While the plan has `questions` or `fronts`, tell the lake the answers
/// and plan again.
pub fn plan(ontology: &ontograph_ontology::Ontology, lake: &Lake, layout: &Layout) -> Plan {
    let mut plan = bind::bind(ontology, lake, layout);
    meaning::plan::set_digests(&mut plan);
    plan
}

// SHIM: all three blocks. Call the function that each method calls.
impl Plan {
    pub fn new(ontology: &ontograph_ontology::Ontology, lake: &Lake, layout: &Layout) -> Self {
        plan(ontology, lake, layout)
    }
}

impl Lake {
    pub fn assume(&mut self, ontology: &ontograph_ontology::Ontology) -> Vec<String> {
        assume_missing_tables(self, ontology)
    }
}

impl Definition {
    pub fn count_unfit(&self) -> Option<String> {
        emit::unfit::in_ledger(self).map(|it| it.to_string())
    }

    pub fn count_unfit_of_batch(&self) -> Option<String> {
        emit::unfit::in_batch(self).map(|it| it.to_string())
    }
}
