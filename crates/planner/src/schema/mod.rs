//! The graph's tables and views. They follow from the ontology alone, whatever the lake holds.
//! A definition's own tables depend on the lake's types, and so belong to `bind`.

pub(crate) mod detours;
pub(crate) mod directory;
mod edge;
pub(crate) mod edge_kinds;
pub(crate) mod exclusion;
pub(crate) mod history;
mod node;
pub(crate) mod queue;
pub(crate) mod rollup;
mod table;
pub(crate) mod tenant;
mod view;

use std::collections::BTreeSet;

use ontograph_ontology::{Ontology, Property, PropertyKind, TableName};

pub(crate) use edge::{
    CLAIMING_ROW, EDGE_KEY, claiming_consumer, claims_table, edge_table, is_of_edges,
    property_column,
};
pub(crate) use node::{indexed_time, node_table, stored_properties};
pub use table::{Address, Column, Table};
use view::LiveRows;
pub use view::Nulls;
pub use view::View;

use crate::names::layout::Layout;

pub(crate) const PATH: &str = "traversal_path";
pub(crate) const STAMP: [&str; 2] = ["_version", "_deleted"];
pub(crate) const PATH_TYPE: &str = "LowCardinality(String)";

#[derive(Debug, Clone)]
pub struct Schema {
    /// One for each node type, edge table and rollup, by the name of its view.
    pub tables: Vec<(TableName, Table)>,
    /// The tables from which views read parallel edges.
    pub claims: Vec<Table>,
    pub views: Vec<View>,
}

impl Schema {
    pub fn new(ontology: &Ontology, layout: &Layout) -> Self {
        Self::with_detours(ontology, layout, &BTreeSet::new())
    }

    /// The views of the tables that are `detoured` read the build's detours too.
    pub fn with_detours(ontology: &Ontology, layout: &Layout, detoured: &BTreeSet<String>) -> Self {
        Self::reading(ontology, layout, detoured, None)
    }

    /// Views with the columns of the real ones. They read no table, and have no rows.
    pub(crate) fn empty_views(ontology: &Ontology, layout: &Layout, nulls: Nulls) -> Vec<View> {
        Self::reading(ontology, layout, &BTreeSet::new(), Some(nulls)).views
    }

    fn reading(
        ontology: &Ontology,
        layout: &Layout,
        detoured: &BTreeSet<String>,
        empty: Option<Nulls>,
    ) -> Self {
        let nodes = ontology.nodes.iter().map(|it| (it.table.clone(), node_table(it, layout)));
        let edges = ontology.edge_tables.iter();
        let edges = edges.map(|it| (it.name.clone(), edge_table(ontology, it, layout)));
        let rollups = rollup::all(ontology, layout);
        let states = rollups.iter().map(|it| (it.declared.table.clone(), it.states.clone()));
        let tables: Vec<_> = nodes.chain(edges).chain(states).collect();

        let rows = LiveRows { layout, tables: &tables, detoured, empty };
        let views = ontology.nodes.iter().map(|node| node::view(node, &rows));
        let views = views.chain(edge::views(ontology, &rows));
        let views = views.chain(rollups.iter().flat_map(|it| rollup::views(it, &rows))).collect();
        Self { tables, claims: edge::shown_claims(ontology, layout), views }
    }
}

pub(crate) fn property_type(property: &Property) -> String {
    let mut data_type = property.data_type();
    if property.nullable {
        data_type = format!("Nullable({data_type})");
    }
    if property.kind == PropertyKind::Enum {
        data_type = format!("LowCardinality({data_type})");
    }
    if property.list { format!("Array({data_type})") } else { data_type }
}
