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
    Definition, PathRole, PathSource, Plan, PlannedEnrolment, Unplanned, Volatility,
    assume_missing_tables,
};
pub use convert::Clock;
pub use emit::access::{Access, Grant, InvalidTenant, READER_SETTINGS, Roles, Rules, Tenant};
pub use emit::batch::apply::{ApplyStatements, BatchKind};
pub use emit::batch::compare::{Comparison, KeySlice, RowsToFind};
pub use emit::batch::stage::{Force, LedgerKnows};
pub use emit::build::shards::ShardFeed;
pub use emit::detours::{Detours, LaggingConsumer};
pub use emit::doctor::{Reference, RowCounter};
pub use emit::erase::{Eraser, Holding, Mark};
pub use emit::export::{ExportScope, Field, InvalidPrefix, PathPrefix};
pub use emit::foreign::{Foreign, ForeignCopy, Side, seen_table};
pub use emit::lake_repair::{
    CatalogTable, CatalogView, ChangeEntry, ChangeTable, Formula, MarkStatement, Qualified,
    ReinsertNames, ReinsertProblem, TableRepair, ViewCatalog,
};
pub use emit::moves::retract::WrongEntry;
pub use emit::selection::{Blocks, KeyRange, Selection, Spans};
pub use emit::topology::{Ddl, Delivery, Topology};
pub use emit::verify::{ComparedType, PendingWork, Scratch};
pub use lake::{
    Ambiguity, Behind, Class, Columns, DataType, Front, Lake, LakeTable, Merging, Question,
    Remembered, Replicator, is_known_unsettled, name_parts, unquoted,
};
pub use meaning::diff::{Change, Impact, diff};
pub use meaning::inheritance::{Inheritance, TableCopy};
pub use meaning::renaming::{RecordTranslation, Renaming};
pub use names::layout::Layout;
pub use problem::{Cause, Problem, WrongType};

pub use schema::edge_kinds::join_table_name;
pub use schema::exclusion::erasures_table;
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
