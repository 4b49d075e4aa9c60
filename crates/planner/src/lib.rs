//! Lowers an ontology into ClickHouse SQL. Pure: it reads nothing and runs nothing.
//!
//! ```text
//! Ontology + Layout          --Schema::new-->  tables and views
//! Ontology + Layout + Lake   --Plan::new---->  definitions  --their methods-->  statements
//! ```
//!
//! This crate serves `ontograph-indexer`. Apart from [`sql`], its interface and the SQL that it
//! writes may change in any release.

mod access;
mod definition;
mod diff;
mod inheritance;
mod lake;
mod layout;
mod problem;
mod rollup;
mod schema;
pub mod sql;
mod statements;
mod topology;

pub use access::{Access, Grant, InvalidTenant, READER_SETTINGS, Roles, Tenant};
pub use definition::audit::{Audit, Lookup, Probe, Sample};
pub use definition::{Clock, Definition, PathRole, PathSource, Plan, Unplanned, join_table_name};
pub use diff::{Change, Impact, diff};
pub use inheritance::{Bequest, Inheritance};
pub use lake::{Class, Columns, DataType, Lake, LakeTable, Merging, Replicator};
pub use layout::{Layout, PATH_CHANGES, PATH_LOOKUPS, QUEUE};
pub use problem::{Cause, Problem, WrongType};
pub use rollup::PlannedRollup;
pub use schema::shared::shared_tables;
pub use schema::{Column, Schema, Table, View};
pub use statements::*;
pub use topology::{Address, Ddl, Delivery, Topology};
