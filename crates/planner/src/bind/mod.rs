//! A definition is one use of one source: a node type, a join table of a relationship, or a join
//! of a node. Each has its own ledger and is refreshed on its own.

mod assumed;
pub(crate) mod audit;
mod builder;
mod catalog;
pub(crate) mod convert;
mod hierarchy;
mod identity;
mod ids;
mod input;
mod join;
mod join_table;
mod marks;
mod node;
mod order;
mod plan;
mod query;
mod reading;
pub(crate) mod rollup;
mod routes;
mod stored_marks;
mod tables;
mod tenant;
pub(crate) mod unfit;

use ontograph_ontology::{Location, RelationshipName, TableName};

pub(crate) use catalog::Catalog;
pub use convert::Clock;
pub use hierarchy::{PathRole, PathSource};
pub(crate) use identity::{Key, Rows};
pub(crate) use input::Value;
pub(crate) use order::{FIRST_BLOCK, LAST_BLOCK, arrival};
pub use plan::{Plan, Unplanned, join_table_name};
pub(crate) use reading::Reading;
pub(crate) use routes::{End, EndKind, Route, join_table_pairs, mapping_pairs};
pub(crate) use stored_marks::{StoredMarks, column_ticks};
pub(crate) use tables::{BY_BLOCK, SIDES, bookkeeping};

use crate::names::layout::Layout;
use crate::schema::history::History;
use crate::schema::{Column, Table};

#[derive(Debug, Clone)]
pub struct Definition {
    /// `Job`, `MEMBER_OF`, `RUNS_FOR.siphon_ci_runner_projects` or `Job.metadata`.
    pub name: String,
    /// The node type or the relationship that declares it.
    pub declared_by: String,
    pub location: Location,
    /// The lake tables that it reads: its own or its query's, and then those that it consults.
    pub sources: Vec<TableName>,
    /// The tables that its expressions read. A change in one can change what any row yields.
    pub consulted: Vec<TableName>,
    pub volatility: Volatility,
    /// Changes when its own tables no longer fit the lake, which takes a rebuild.
    pub structure: String,
    /// Changes when the same lake rows may yield other graph rows.
    pub interpretation: String,
    /// A digest of the SQL that computes its rows, so that no edit which matters goes unnoticed.
    pub formulas: String,
    pub(crate) has_parts: bool,
    pub(crate) is_query: bool,
    /// Some row may make one of the author's expressions fail.
    pub(crate) can_fail: bool,
    pub(crate) layout: Layout,
    pub(crate) history: History,
    pub(crate) reading: Reading,
    /// Whether a row that is no tombstone counts.
    pub(crate) filter: Option<String>,
    pub(crate) placement: PathRule,
    pub(crate) outputs: Vec<Output>,
    pub(crate) product: Option<Target>,
    pub(crate) routes: Vec<Route>,
    pub(crate) joins: Vec<Joined>,
    losses: unfit::Losses,
}

/// Whether anything but a change in a table can outdate a definition's rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Volatility {
    Settled,
    /// Its source's rows can change by themselves, as those of a query that reads the clock do.
    UnsettledRows,
    /// What it computes from them can.
    UnsettledValues,
}

/// How a row finds its path.
#[derive(Debug, Clone, Default)]
pub(crate) struct PathRule {
    /// Whether a row follows its owner through the hierarchy.
    pub follows_hierarchy: bool,
    pub lookup: Option<Lookup>,
    /// A path of one segment is an organization's, and has no owner.
    pub starts_with_organization: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Lookup {
    /// A nullable `Int64`.
    pub id: String,
    /// `None` is the hierarchy.
    pub table: Option<TableName>,
}

/// A value that is computed from each lake row.
#[derive(Debug, Clone)]
pub(crate) struct Output {
    pub column: Column,
    pub sql: String,
    /// Kept in the ledger, since taking the row back will need it.
    pub is_remembered: bool,
}

/// The table that gets one row for each applied row: a node type's, or a join's.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub table: Table,
    /// Each of its columns, and the staged column that fills it.
    pub columns: Vec<(String, String)>,
    /// The staged columns that say where in the table a row is.
    pub place: Vec<String>,
    pub kind: TargetKind,
    /// Where a node's id is a hash: the id, and the text of the key that it stands for.
    pub hashed_id: Option<(String, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TargetKind {
    Nodes,
    /// The source's key is not the id, so several rows can yield one node.
    SharedNodes,
    /// A join's current rows, sorted by what they are joined on.
    JoinCache,
}

/// A join, as its node reads it.
#[derive(Debug, Clone)]
pub(crate) struct Joined {
    /// The join's own definition. `None` if its table is optional and missing.
    pub definition: Option<String>,
    /// Our side of `on`, as an id.
    pub on: String,
    /// The output that holds it.
    pub on_column: String,
    /// Each column as the node's SQL names it, and as the fold does: `""` if the lake lacks it.
    pub columns: Vec<(String, String)>,
    pub many: bool,
    /// Its fold also holds rows whose side of `on` does not fit, which join no node.
    pub has_unfit_rows: bool,
}

impl Definition {
    /// What its watermark counts. A plain table and a query have none.
    pub fn clock(&self) -> Option<Clock> {
        self.reading.watermark.as_ref().map(|(_, clock)| *clock)
    }

    /// Whether new rows can be found, and read alone, by their parts.
    pub fn has_parts(&self) -> bool {
        self.has_parts
    }

    pub fn is_query(&self) -> bool {
        self.is_query
    }

    /// Whether its table's merges, short of a TTL or a cleanup, remove only what the rules discard.
    pub fn trusts_merges(&self) -> bool {
        self.reading.identity.trusts_merges
    }

    /// Whether a row that has been superseded may make it fail, unless the winners are picked first.
    pub fn can_fail(&self) -> bool {
        self.can_fail && self.reading.identity.rows != Rows::Each
    }

    /// Whether a key can have several current rows.
    pub fn has_siblings(&self) -> bool {
        self.reading.identity.rows != Rows::One
    }

    /// Whether the same lake row can yield something else later.
    pub(crate) fn has_outcome(&self) -> bool {
        !self.consulted.is_empty() || self.volatility == Volatility::UnsettledValues
    }

    pub(crate) fn key(&self) -> &Key {
        &self.reading.identity.key
    }

    pub(crate) fn relation(&self) -> &str {
        &self.reading.order.relation
    }

    /// Where a node's id is a hash: the id, and the text of the key that it stands for.
    pub(crate) fn hashed_id(&self) -> Option<&(String, String)> {
        self.product.as_ref()?.hashed_id.as_ref()
    }

    /// Whether it is a join of a node type.
    pub fn is_join(&self) -> bool {
        self.target_is(TargetKind::JoinCache)
    }

    /// Whether rows with different keys can yield one node.
    pub fn shares_nodes(&self) -> bool {
        self.target_is(TargetKind::SharedNodes)
    }

    pub fn writes_nodes(&self) -> bool {
        self.product.is_some() && !self.is_join()
    }

    /// The definitions of its joins, which are refreshed before it.
    pub fn joined(&self) -> impl Iterator<Item = &str> {
        self.joins.iter().filter_map(|join| join.definition.as_deref())
    }

    /// The relationships that it writes edges of.
    pub fn relationships(&self) -> impl Iterator<Item = &RelationshipName> {
        self.routes.iter().map(|route| &route.relationship)
    }

    /// Whether a change in this table can move its rows.
    pub fn follows(&self, source: &PathSource) -> bool {
        match source.role {
            PathRole::Lookup => self.lookup_table() == Some(&source.table),
            PathRole::Hierarchy | PathRole::ChangeTable => self.placement.follows_hierarchy,
        }
    }

    /// The lookup table that it needs besides the hierarchy.
    pub(crate) fn lookup_table(&self) -> Option<&TableName> {
        self.placement.lookup.as_ref()?.table.as_ref()
    }

    pub(crate) fn target_is(&self, kind: TargetKind) -> bool {
        self.product.as_ref().is_some_and(|product| product.kind == kind)
    }

    pub(crate) fn own_table(&self, kind: &str) -> sql::TableRef {
        self.layout.qualify(self.layout.own(kind, &self.name))
    }
}
