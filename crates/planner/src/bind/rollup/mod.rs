//! Rollups. A *cell* is one bucket under one path. Invalid cells are listed in a table, and a
//! refresh aggregates the nodes of those cells again.
//!
//! ```text
//! nodes that a batch is about to replace --.
//! nodes written since the last refresh -----+--> invalid cells --recompute--> aggregate states
//! ranges that an operator marked ----------'
//! ```

pub(crate) mod buckets;
pub(crate) mod measures;

use measures::Argument;
use ontograph_ontology::{Ontology, Rollup, TablePath};
use sql::Select;

use super::catalog::Catalog;
use crate::names::layout::Layout;
use crate::problem::Problem;
use crate::schema::Table;
use crate::schema::rollup::{self, RollupTables};

pub(crate) const BUCKET: &str = Rollup::BUCKET;

#[derive(Debug, Clone)]
pub struct PlannedRollup {
    pub declared: Rollup,
    /// Holds the aggregate states.
    pub table: Table,
    /// Lists the cells that are out of date.
    pub invalid: Table,
    /// Someone else fills its node type's table, so nothing tells us what changes there.
    pub is_blind: bool,
    /// The consumers that write those nodes.
    pub writers: Vec<String>,
    /// It reads the clock or another table, so its numbers can change while its nodes do not.
    pub is_unsettled: bool,
    /// Why it cannot be computed.
    pub problem: Option<Problem>,
    pub(crate) nodes: Table,
    /// One for each measure.
    pub(crate) arguments: Vec<Argument>,
    pub(crate) has_path: bool,
    /// The `tenant_column` of its node type, if it groups by that.
    pub(crate) tenant: Option<String>,
}

impl PlannedRollup {
    /// As far as the ontology alone decides. See [`Self::bind`].
    pub(crate) fn all(ontology: &Ontology, layout: &Layout) -> Vec<Self> {
        let plan = |RollupTables { declared, node, nodes, states, invalid }| Self {
            declared: declared.clone(),
            table: states,
            invalid,
            is_blind: node.etl.is_empty(),
            writers: node.consumers().collect(),
            is_unsettled: false,
            problem: None,
            nodes,
            arguments: declared.measures.iter().map(|it| Argument::new(it, ontology)).collect(),
            has_path: node.has_path,
            tenant: (node.metadata.tenant_column.clone())
                .filter(|name| declared.group_by.iter().any(|it| it.as_str() == name)),
        };
        rollup::all(ontology, layout).into_iter().map(plan).collect()
    }

    /// Adds what only the server can tell: each measure's type, and which functions are unsettled.
    pub(super) fn bind(&mut self, ontology: &Ontology, catalog: &Catalog<'_>) {
        let Rollup { node, measures, filter, .. } = &self.declared;
        for (measure, argument) in measures.iter().zip(&mut self.arguments) {
            let outcome = argument.convert(measure, node.as_str(), &self.nodes, catalog);
            self.problem = self.problem.take().or(outcome.err());
        }
        let properties = || ontology.node(node.as_str()).into_iter().flat_map(|it| &it.properties);
        let is_column = |path: &TablePath| {
            properties().any(|it| path.first().is_some_and(|first| it.name.as_str() == first))
        };
        for expression in measures.iter().map(|it| &it.value).chain(filter) {
            self.is_unsettled |= !catalog.dependencies(expression.reads(), is_column).is_empty();
        }
    }

    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// The node type, and so the definition, that it reads.
    pub fn node(&self) -> &str {
        self.declared.node.as_str()
    }

    /// The quoted columns that name a cell.
    pub(crate) fn cell(&self) -> Vec<String> {
        self.invalid.order_by.iter().map(sql::name).collect()
    }

    /// The invalid cells. No cell that was listed up to the stamp `{cells_done}` is one, so only those
    /// that were listed since are read.
    pub(crate) fn listed(&self) -> Select {
        let recent =
            Select::from(self.invalid.qualified()).filter("_version > {cells_done:UInt64}");
        let cells = recent.items(self.cell()).group_by(self.cell());
        Select::from(cells.having("NOT argMax(_deleted, _version)"))
    }

    /// The quoted columns that name a row: its cell, and then its groups.
    pub(crate) fn key(&self) -> Vec<String> {
        self.table.order_by.iter().map(sql::name).collect()
    }
}
