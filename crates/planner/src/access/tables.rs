//! What readers may see of each table that a version publishes.

use ontograph_ontology::{NodeType, Ontology, Rollup, Scope, TableName};

use crate::schema::{PATH, property_column};
use crate::{Layout, Schema, Table};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Covered {
    /// The views that read it.
    pub views: Vec<String>,
    pub visibility: Visibility,
    /// Those that readers are granted.
    pub columns: Vec<String>,
    pub has_admin_columns: bool,
    /// Its engine leaves them in, even under `FINAL`.
    pub shows_tombstones: bool,
}

/// Whose a row is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Visibility {
    ByPath,
    /// A row with NULL in it is everyone's.
    ByColumn {
        name: String,
        is_integer: bool,
    },
    Shared,
    Closed,
}

/// Every table of the schema, by name. One that the ontology says nothing about is covered by its
/// path, and closed if it has none.
pub(super) fn covered_tables(ontology: &Ontology, layout: &Layout) -> Vec<(String, Covered)> {
    let cover = |(view, table): (TableName, Table)| {
        let node = ontology.nodes.iter().find(|node| node.table == view);
        let mut views = vec![view.to_string()];
        let properties = node.iter().flat_map(|node| &node.properties);
        let mut hidden: Vec<_> =
            properties.filter(|it| it.admin_only).map(|it| it.name.to_string()).collect();
        for relationship in ontology.relationships.iter().filter(|it| it.table == view) {
            views.push(relationship.view.to_string());
            let properties = relationship.properties.iter().filter(|it| it.admin_only);
            hidden.extend(properties.map(|it| property_column(ontology, relationship, it)));
        }
        let rollup = ontology.rollups.iter().find(|rollup| rollup.table == view);
        views.extend(rollup.map(|rollup| rollup.states.to_string()));
        let visibility = match rollup {
            Some(rollup) => rollup_visibility(ontology, rollup, &table),
            None => visibility(node, &table),
        };
        // No view needs the stamp, and a filter on it could single out superseded rows.
        let names = table.columns.iter().map(|column| column.name.clone());
        let columns = names.filter(|name| name != "_version" && !hidden.contains(name)).collect();
        let covered = Covered {
            views,
            visibility,
            columns,
            has_admin_columns: !hidden.is_empty(),
            shows_tombstones: table.is_stamped() && !table.engine.contains("_deleted"),
        };
        (table.name, covered)
    };
    Schema::new(ontology, layout).tables.into_iter().map(cover).collect()
}

/// Its node type's, unless that would show a hidden property or numbers that mix tenants.
fn rollup_visibility(ontology: &Ontology, rollup: &Rollup, table: &Table) -> Visibility {
    let Some(node) = ontology.node(rollup.node.as_str()) else { return Visibility::Closed };
    if node.properties.iter().any(|it| it.admin_only && rollup.reads(&it.name.value)) {
        return Visibility::Closed;
    }
    let is_grouped = |name: &String| rollup.group_by.iter().any(|it| it.as_str() == name);
    match visibility(Some(node), table) {
        Visibility::ByPath => Visibility::ByPath,
        of_node if node.metadata.tenant_column.iter().all(is_grouped) => of_node,
        _ => Visibility::Closed,
    }
}

fn visibility(node: Option<&NodeType>, table: &Table) -> Visibility {
    let by_path =
        if table.column(PATH).is_some() { Visibility::ByPath } else { Visibility::Closed };
    let is_namespaced = |node: &&NodeType| {
        node.has_path && node.etl.as_ref().is_none_or(|etl| etl.source.scope == Scope::Namespaced)
    };
    let Some(global) = node.filter(|node| !is_namespaced(node)) else { return by_path };
    match global.metadata.tenant_column.as_ref().and_then(|name| table.column(name)) {
        Some(column) => Visibility::ByColumn {
            name: column.name.clone(),
            is_integer: ["Int64", "Nullable(Int64)"].contains(&column.data_type.as_str()),
        },
        None if global.metadata.shared => Visibility::Shared,
        None => Visibility::Closed,
    }
}
