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

use ontograph_ontology::{NodeType, Ontology, Rollup};

use super::Catalog;
use crate::names::layout::Layout;
use crate::problem::Problem;
use crate::schema::{Column, PATH, PATH_TYPE, Rows, Table, View, node_table};
use measures::Argument;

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
    /// It reads the clock or another table, so its numbers can change while its nodes do not.
    pub is_unsettled: bool,
    /// Why it cannot be computed.
    pub problem: Option<Problem>,
    pub(crate) nodes: Table,
    /// One for each measure.
    pub(crate) arguments: Vec<Argument>,
    pub(crate) has_path: bool,
    /// The group that says whose a row is, where no path does.
    pub(crate) tenant: Option<String>,
}

impl PlannedRollup {
    pub(crate) fn all(ontology: &Ontology, layout: &Layout) -> Vec<Self> {
        let rollups = ontology.rollups.iter();
        rollups
            .filter_map(|it| {
                Some(Self::new(it, ontology.node(it.node.as_str())?, ontology, layout))
            })
            .collect()
    }

    fn new(rollup: &Rollup, node: &NodeType, ontology: &Ontology, layout: &Layout) -> Self {
        let nodes = node_table(node, layout);
        let path = node.has_path.then(|| Column::new(PATH, PATH_TYPE));
        let cell: Vec<_> = path.into_iter().chain([Column::new(BUCKET, buckets::TYPE)]).collect();
        let groups = rollup.group_by.iter().filter_map(|name| nodes.column(name.as_str()));
        let key: Vec<_> =
            cell.iter().chain(groups).map(|it| Column::new(&it.name, &it.data_type)).collect();
        let arguments: Vec<_> =
            rollup.measures.iter().map(|it| Argument::new(it, ontology)).collect();
        let states = rollup.measures.iter().zip(&arguments);
        let states = states.map(|(it, argument)| {
            Column::new(it.name.as_str(), measures::state_type(it, argument))
        });
        let sorted = |name, key: &[Column], rest: Vec<Column>| {
            Table::stamped(&layout.database, name, [key.to_vec(), rest].concat())
                .sorted_by(key.iter().map(|column| &column.name))
        };
        Self {
            table: sorted(layout.physical(&rollup.table), &key, states.collect())
                .indexed_by_stamp()
                .setting("allow_nullable_key", 1)
                .behind_view(layout, &rollup.table),
            invalid: sorted(layout.own("invalid", &rollup.name), &cell, Vec::new()),
            declared: rollup.clone(),
            is_blind: node.etl.is_none(),
            is_unsettled: false,
            has_path: node.has_path,
            tenant: (node.metadata.tenant_column.clone())
                .filter(|name| rollup.group_by.iter().any(|it| it.as_str() == name)),
            nodes,
            arguments,
            problem: None,
        }
    }

    /// Takes each measure's value through the table of conversions, once the server has said its type.
    pub(crate) fn convert_measures(&mut self, catalog: &Catalog<'_>) {
        let node = self.declared.node.as_str();
        for (measure, argument) in self.declared.measures.iter().zip(&mut self.arguments) {
            let outcome = argument.convert(measure, node, &self.nodes, catalog);
            self.problem = self.problem.take().or(outcome.err());
        }
    }

    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// The node type, and so the definition, that it reads.
    pub fn node(&self) -> &str {
        self.declared.node.as_str()
    }

    /// One with the finished measures, and one with their states.
    pub(crate) fn views(&self, all: &Rows<'_>) -> [View; 2] {
        let rollup = &self.declared;
        let rows = all.of(&rollup.table).items(self.key());
        let names = || rollup.measures.iter().map(|measure| sql::name(&measure.name));
        let finished = rollup.measures.iter().zip(names());
        let finished = finished.map(|(it, name)| {
            format!("{} AS {name}", measures::finished(it, &format!("_og_rows.{name}")))
        });
        [
            all.view(&rollup.table, &rows.clone().items(finished)),
            all.view(&rollup.states, &rows.items(names())),
        ]
    }

    /// Equal for two rollups that hold the same numbers for the same nodes.
    pub(crate) fn meaning(&self) -> String {
        let Rollup { node, time, bucket, filter, .. } = &self.declared;
        let filter = filter.as_ref().map(|filter| filter.text());
        format!("{:?}", (node, time, bucket, filter, &self.arguments, &self.table.columns))
    }

    /// The quoted columns that name a cell.
    pub(crate) fn cell(&self) -> Vec<String> {
        self.invalid.order_by.iter().map(sql::name).collect()
    }

    /// The quoted columns that name a row: its cell, and then its groups.
    pub(crate) fn key(&self) -> Vec<String> {
        self.table.order_by.iter().map(sql::name).collect()
    }
}
