//! The statements of `verify`. They write only to scratch tables.
//!
//! ```text
//! lake --expected--> rows --compare with the graph--> differences --less what is pending--> findings
//! ```
//!
//! Only the last step reads the ledger.

pub mod compare;
pub mod expected;
pub mod information;
pub mod pending;
pub mod rollups;

use sql::{Insert, Select};

pub use compare::ComparedType;
pub(crate) use compare::EXAMPLES;
pub use pending::PendingWork;

use super::source::Tables;
use super::{enrolment, paths};
use crate::bind::{Definition, PathSource, Plan, PlannedEnrolment};
use crate::names::layout::scratch_prefix;
use crate::schema::{Column, PATH_TYPE, Table};

/// The tables of one verification.
#[derive(Debug, Clone)]
pub struct Scratch<'a> {
    plan: &'a Plan,
    prefix: String,
}

impl<'a> Scratch<'a> {
    /// `generation` must be one that no build has. Then any run drops the tables that a crash
    /// leaves.
    pub fn new(plan: &'a Plan, generation: u32, epoch: u32) -> Self {
        Self { plan, prefix: scratch_prefix(generation, epoch) }
    }

    /// The scratch tables that all definitions share.
    pub fn tables(&self) -> Vec<Table> {
        let copies = self.plan.history.tables().into_iter().chain(self.plan.directories.clone());
        let copies = copies.map(|table| self.stand_in(&table));
        let identity = [("_og_subject", PATH_TYPE), ("_og_identity", "UInt128")];
        let difference = [("_og_state", PATH_TYPE), ("_og_label", "String")];
        let pending =
            [("_og_definition", PATH_TYPE), ("_og_pending", "Int128"), ("_og_forced", "Bool")];
        let absent = [("_og_table", PATH_TYPE), ("_og_kind", "String"), ("_og_id", "Int64")];
        copies
            .chain([
                self.table("differences", &[identity, difference].concat()),
                self.table("pending", &pending),
                self.table("absent", &absent),
            ])
            .collect()
    }

    /// Copies a table of the history of paths, so that today's paths can be added to the copy.
    pub fn copy_history(&self, table: &Table) -> Insert {
        let columns: Vec<_> = table.columns.iter().map(|column| column.name.clone()).collect();
        let rows = Select::from(table.qualified()).items(columns.iter().map(sql::name));
        Insert::new(&self.stand_in(table).qualified(), &columns, rows)
    }

    /// Adds to the copy what the next run would record, under `{stamp}`.
    pub fn record(&self, source: &PathSource) -> Insert {
        let copy = self.qualified(paths::history(source));
        paths::record_in(&copy, source, None)
    }

    /// The same for the enrolment.
    pub fn record_enrolment(&self, list: &PlannedEnrolment) -> Insert {
        enrolment::record_in(&self.qualified(&self.plan.history.lookups), list)
    }

    /// The scratch tables that stand in for the history of paths, the join caches and the directories.
    fn tables_of(&self, definition: &Definition) -> Tables {
        Tables::with_prefix(definition, &self.prefix)
    }

    fn stand_in(&self, table: &Table) -> Table {
        let name = format!("{}{}", self.prefix, table.name);
        Table { name, shard: None, final_name: None, ..table.clone() }
    }

    /// Sorted by its first column.
    fn table(&self, name: &str, columns: &[(&str, &str)]) -> Table {
        let first = columns.first().map(|(name, _)| *name);
        let columns = columns.iter().map(|(name, data_type)| Column::new(*name, *data_type));
        let name = format!("{}{name}", self.prefix);
        Table::plain(&self.plan.layout.database, name, columns.collect()).sorted_by(first)
    }

    fn qualified(&self, name: &str) -> sql::TableRef {
        self.plan.layout.qualify(format!("{}{name}", self.prefix))
    }
}
