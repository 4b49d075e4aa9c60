//! What readers may see of each view.

use std::collections::BTreeSet;

use ontograph_ontology::{Ontology, Relationship, Rollup, TableName};

use super::rules::{Audience, Rules};
use crate::names::layout::Layout;
use crate::schema::{EDGE_KEY, PATH, STAMP, stored_properties};
use crate::schema::{Schema, Table};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Covered {
    /// The table that it reads.
    pub table: String,
    pub audience: Audience,
    /// Whether the column that names the tenant holds integers.
    pub has_integer_tenant: bool,
    pub hidden: BTreeSet<String>,
    /// The other columns.
    pub open: Vec<String>,
}

/// By name. A type that the rules do not know is nobody's.
pub(super) fn covered_views(
    ontology: &Ontology,
    rules: &Rules,
    layout: &Layout,
) -> Vec<(String, Covered)> {
    let mut views = Vec::new();
    let none = BTreeSet::new();
    for (view, table) in Schema::new(ontology, layout).tables {
        let mut cover = |view: &TableName, audience, hidden, columns| {
            views.push((view.to_string(), Covered::new(&table, audience, hidden, columns)));
        };
        let stored = || table.columns.iter().map(|it| it.name.clone()).collect();
        let edge_key = || EDGE_KEY.map(String::from).into_iter();
        if let Some(node) = ontology.nodes.iter().find(|node| node.table == view) {
            match rules.nodes.get(node.name.as_str()) {
                Some(rule) => cover(&view, rule.audience.clone(), &rule.hidden, stored()),
                None => cover(&view, Audience::Nobody, &none, stored()),
            }
        } else if let Some(rollup) = ontology.rollups.iter().find(|rollup| rollup.table == view) {
            for view in [&rollup.table, &rollup.states] {
                cover(view, rollup_audience(rollup, rules), &none, stored());
            }
        } else {
            cover(&view, Audience::ByPath, &none, edge_key().collect());
            for relationship in ontology.relationships.iter().filter(|it| it.table == view) {
                let properties = stored_properties(&relationship.properties);
                let id = relationship.has_edge_id().then(|| Relationship::EDGE_ID.to_owned());
                let columns =
                    edge_key().chain(properties.map(|it| it.name.to_string())).chain(id).collect();
                match rules.relationships.get(relationship.name.as_str()) {
                    Some(hidden) => cover(&relationship.view, Audience::ByPath, hidden, columns),
                    None => cover(&relationship.view, Audience::Nobody, &none, columns),
                }
            }
        }
    }
    views
}

/// Its node type's, if it provably reads no hidden property. Without that type's column among its
/// groups it mixes tenants, and is closed for the lack of the column.
fn rollup_audience(rollup: &Rollup, rules: &Rules) -> Audience {
    let rule = rules.nodes.get(rollup.node.as_str());
    let rule = rule.filter(|it| rollup.reads_only_its_nodes_without(&it.hidden));
    match rule.map(|it| it.audience.clone()) {
        Some(Audience::ByColumn { name, .. })
            if rollup.group_by.iter().all(|it| it.as_str() != name) =>
        {
            Audience::Nobody
        }
        audience => audience.unwrap_or(Audience::Nobody),
    }
}

impl Covered {
    fn new(
        table: &Table,
        audience: Audience,
        hidden: &BTreeSet<String>,
        mut columns: Vec<String>,
    ) -> Self {
        columns.retain(|name| !STAMP.contains(&name.as_str()));
        let needed = match &audience {
            Audience::ByPath => Some(PATH),
            Audience::ByColumn { name, .. } => Some(name.as_str()),
            Audience::Everyone | Audience::Nobody => None,
        };
        let column = needed.map(|name| table.column(name));
        let is_integer = |it: &crate::schema::Column| {
            ["Int64", "Nullable(Int64)"].contains(&it.data_type.as_str())
        };
        let (hidden, open): (Vec<_>, _) =
            columns.into_iter().partition(|name| hidden.contains(name));
        Self {
            table: table.name.clone(),
            has_integer_tenant: column.flatten().is_some_and(is_integer),
            audience: if column == Some(None) { Audience::Nobody } else { audience },
            hidden: hidden.into_iter().collect(),
            open,
        }
    }
}
