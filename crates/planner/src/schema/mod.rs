//! The graph's tables and views. They follow from the ontology alone, whatever the lake holds.

mod edge;
mod node;
pub(crate) mod shared;
mod table;

use ontograph_ontology::{Ontology, Property, PropertyKind, TableName};

pub(crate) use edge::{EDGE_KEY, check_partition, claims_table, edge_table, property_column};
pub(crate) use node::{node_table, stored_properties};
pub use table::{Column, Table};

use crate::{Layout, PlannedRollup, sql};

pub(crate) const PATH: &str = "traversal_path";
pub(crate) const STAMP: [&str; 2] = ["_version", "_deleted"];
pub(crate) const PATH_TYPE: &str = "LowCardinality(String)";

#[derive(Debug, Clone)]
pub struct Schema {
    /// One for each node type, edge table and rollup, by the name of its view.
    pub tables: Vec<(TableName, Table)>,
    pub views: Vec<View>,
}

#[derive(Debug, Clone)]
pub struct View {
    pub name: TableName,
    /// Creates it, or replaces it in one step.
    pub sql: String,
}

impl Schema {
    pub fn new(ontology: &Ontology, layout: &Layout) -> Self {
        let nodes = ontology.nodes.iter().map(|it| (it.table.clone(), node_table(it, layout)));
        let edges = ontology.edge_tables.iter();
        let edges = edges.map(|it| (it.name.clone(), edge_table(ontology, it, layout)));
        let node_views = ontology.nodes.iter().map(|node| node::view(node, layout));
        let rollups = PlannedRollup::all(ontology, layout);
        let views = node_views.chain(edge::views(ontology, layout));
        let views = views.chain(rollups.iter().flat_map(|it| it.views(layout))).collect();
        let rollups = rollups.into_iter().map(|it| (it.declared.table, it.table));
        Self { tables: nodes.chain(edges).chain(rollups).collect(), views }
    }
}

/// The live rows of the table that the version publishes for `table`.
pub(crate) fn live_rows(table: &TableName, layout: &Layout) -> sql::Select {
    let table = layout.qualify(layout.published(table));
    sql::Select::from(format!("{table} AS _og_rows FINAL")).filter("NOT _deleted")
}

pub(crate) fn view(name: &TableName, query: &sql::Select, layout: &Layout) -> View {
    let sql = format!("CREATE OR REPLACE VIEW {} AS\n{query}", layout.qualify(name));
    View { name: name.clone(), sql }
}

pub(crate) fn property_type(property: &Property) -> String {
    let mut data_type = property.kind.data_type().to_owned();
    if property.nullable && !property.list {
        data_type = format!("Nullable({data_type})");
    }
    if property.kind == PropertyKind::Enum {
        data_type = format!("LowCardinality({data_type})");
    }
    if property.list { format!("Array({data_type})") } else { data_type }
}
