//! A definition is one use of one source: a node type, a join table of a relationship, or a join
//! of a node. Each has its own ledger and is refreshed on its own.

pub(crate) mod audit;
mod calendar;
mod convert;
mod draft;
mod hierarchy;
mod ids;
mod input;
mod join;
mod join_table;
mod marks;
mod node;
mod plan;
mod query;
mod reading;
mod routes;
mod stored_marks;
mod tables;
mod tenant;

use ontograph_ontology::{Location, RelationshipName, TableName};

pub use convert::Clock;
pub use hierarchy::{PathRole, PathSource};
pub use plan::{Plan, Unplanned, join_table_name};
pub(crate) use reading::{FIRST_BLOCK, LAST_BLOCK, Reading, arrival};
pub(crate) use routes::{End, EndKind, Route, join_table_pairs, mapping_pairs};
pub(crate) use stored_marks::{StoredMarks, column_ticks};

use crate::lake::Merging;
use crate::schema::{Column, Table};
use crate::{History, Layout};

#[derive(Debug, Clone)]
pub struct Definition {
    /// `Job`, `MEMBER_OF`, `RUNS_FOR.siphon_ci_runner_projects` or `Job.metadata`.
    pub name: String,
    /// The node type or the relationship that declares it.
    pub declared_by: String,
    pub location: Location,
    /// The lake tables that it reads. Only a query has more than one.
    pub sources: Vec<TableName>,
    /// How its rows merge. A query's do not show parts.
    pub merging: Merging,
    /// Changes when its own tables no longer fit the lake, which takes a rebuild.
    pub structure: String,
    /// Changes when the same lake rows may yield other graph rows.
    pub interpretation: String,
    pub(crate) layout: Layout,
    pub(crate) history: History,
    pub(crate) reading: Reading,
    /// Whether a row that is no tombstone counts.
    pub(crate) filter: Option<String>,
    pub(crate) placement: Placement,
    pub(crate) outputs: Vec<Output>,
    pub(crate) product: Option<Product>,
    pub(crate) routes: Vec<Route>,
    pub(crate) joins: Vec<Joined>,
}

/// How a row finds its path.
#[derive(Debug, Clone, Default)]
pub(crate) struct Placement {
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
pub(crate) struct Product {
    pub table: Table,
    /// Each of its columns, and the staged column that fills it.
    pub columns: Vec<(String, String)>,
    /// The staged columns that say where in the table a row is.
    pub place: Vec<String>,
    pub kind: ProductKind,
    /// Where a node's id is a hash: the id, and the text of the key that it stands for.
    pub hashed_id: Option<(String, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ProductKind {
    Nodes,
    /// The source's key is not the id, so several rows can yield one node.
    SharedNodes,
    /// A join's current rows, sorted by what they are joined on.
    Fold,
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
}

impl Definition {
    /// What its watermark counts. A plain table and a query have none.
    pub fn clock(&self) -> Option<Clock> {
        self.reading.watermark.as_ref().map(|(_, clock)| *clock)
    }

    /// Whether new rows can be found, and read alone, by their parts.
    pub fn has_parts(&self) -> bool {
        matches!(self.merging, Merging::Keeps | Merging::Replaces)
    }

    pub fn is_query(&self) -> bool {
        self.reading.relation.starts_with('(')
    }

    /// Whether it is a join of a node type.
    pub fn is_join(&self) -> bool {
        self.product_is(ProductKind::Fold)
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

    pub(crate) fn product_is(&self, kind: ProductKind) -> bool {
        self.product.as_ref().is_some_and(|product| product.kind == kind)
    }

    pub(crate) fn own_table(&self, kind: &str) -> String {
        self.layout.qualify(self.layout.own(kind, &self.name))
    }
}
