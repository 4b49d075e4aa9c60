//! What readers may see of each view.

use std::collections::BTreeSet;

use ontograph_ontology::{Ontology, Relationship, Rollup, TableName};

use super::rules::{Audience, Rules};
use crate::names::layout::Layout;
use crate::schema::{Column, EDGE_KEY, PATH, STAMP, Schema, Table, stored_properties};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct ViewRule {
    /// The table that it reads.
    pub table: String,
    pub audience: Audience,
    /// Whether the column that names the tenant holds integers.
    pub has_integer_tenant: bool,
    pub hidden: BTreeSet<String>,
    /// The columns that readers are granted.
    pub open: Vec<String>,
}

/// By the name of each view. No tenant sees a type that the rules do not know.
pub(super) fn view_rules(
    ontology: &Ontology,
    rules: &Rules,
    layout: &Layout,
) -> Vec<(String, ViewRule)> {
    let mut views = Vec::new();
    let none = BTreeSet::new();
    for (view, table) in Schema::new(ontology, layout).tables {
        let mut add = |view: &TableName, audience, hidden, columns| {
            views.push((view.to_string(), ViewRule::new(&table, audience, hidden, columns)));
        };
        let stored = || table.columns.iter().map(|it| it.name.clone()).collect();
        let edge_key = || EDGE_KEY.map(String::from).into_iter();
        if let Some(node) = ontology.nodes.iter().find(|node| node.table == view) {
            match rules.nodes.get(node.name.as_str()) {
                Some(rule) => add(&view, rule.audience.clone(), &rule.hidden, stored()),
                None => add(&view, Audience::Nobody, &none, stored()),
            }
        } else if let Some(rollup) = ontology.rollups.iter().find(|rollup| rollup.table == view) {
            for view in [&rollup.table, &rollup.states] {
                add(view, rollup_audience(rollup, rules), &none, stored());
            }
        } else {
            add(&view, Audience::ByPath, &none, edge_key().collect());
            for relationship in ontology.relationships.iter().filter(|it| it.table == view) {
                let properties = stored_properties(&relationship.properties);
                let id = relationship.has_edge_id().then(|| Relationship::EDGE_ID.to_owned());
                let columns =
                    edge_key().chain(properties.map(|it| it.name.to_string())).chain(id).collect();
                match rules.relationships.get(relationship.name.as_str()) {
                    Some(hidden) => add(&relationship.view, Audience::ByPath, hidden, columns),
                    None => add(&relationship.view, Audience::Nobody, &none, columns),
                }
            }
        }
    }
    views
}

/// A rollup has its node type's audience, if it provably reads no hidden property. One that is not
/// grouped by the tenant column mixes tenants, so nobody sees it.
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

impl ViewRule {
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
        let is_integer =
            |it: &Column| ["Int64", "Nullable(Int64)"].contains(&it.data_type.as_str());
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
