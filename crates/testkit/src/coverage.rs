//! Which parts of an ontology its scenarios leave untested.

use std::collections::HashSet;

use ontograph_ontology::{Ontology, yaml::Value};

use crate::json::Row;
use crate::scenario::{Scenario, Step};

/// The node types, rollups and edges (such as `Job RUNS_ON Runner`) of which no scenario expects a
/// row. Scenarios that bring their own ontology do not count.
pub fn unasserted(ontology: &Ontology, scenarios: &[Scenario]) -> Vec<String> {
    let mut asserted = HashSet::new();
    for step in scenarios.iter().filter(|it| it.ontology.is_none()).flat_map(|it| &it.steps) {
        let Step::Expect(expected) = &step.value else { continue };
        let nodes = expected
            .nodes
            .iter()
            .chain(expected.rollups.iter())
            .filter(|(_, rows)| !rows.is_empty());
        asserted.extend(nodes.map(|(name, _)| name.value.clone()));
        for (name, rows) in expected.edges.iter() {
            let ends = rows.iter().filter_map(|row| end_type(row, "from").zip(end_type(row, "to")));
            asserted.extend(ends.map(|(from, to)| format!("{from} {} {to}", name.value)));
        }
    }
    let nodes = ontology.nodes.iter().map(|node| node.name.to_string());
    let edges = ontology.relationships.iter().flat_map(|relationship| {
        let name = &relationship.name.value;
        relationship.variants.iter().map(move |it| format!("{} {name} {}", it.from, it.to))
    });
    let rollups = ontology.rollups.iter().map(|rollup| rollup.name.clone());
    nodes.chain(edges).chain(rollups).filter(|name| !asserted.contains(name)).collect()
}

fn end_type<'a>(row: &'a Row, end: &str) -> Option<&'a str> {
    match &row.iter().find(|(column, _)| column.as_str() == end)?.1 {
        Value::Text(text) => Some(text.rsplit_once(' ')?.0.trim_end()),
        Value::Map(entries) => Some(&entries.first()?.0),
        _ => None,
    }
}
