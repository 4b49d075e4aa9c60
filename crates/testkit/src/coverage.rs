//! Which parts of an ontology its scenarios leave untested.

use std::collections::HashSet;

use ontograph_ontology::{Ontology, yaml::Value};

use crate::expectation::{Expectation, Rows};
use crate::json::Row;
use crate::scenario::{Scenario, Step};

/// A part of an ontology, and whether some scenario expects a row of it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Covered {
    pub part: Part,
    /// A kind of edge is named with its ends, such as `Job RUNS_ON Runner`.
    pub name: String,
    pub is_expected: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Part {
    NodeType,
    EdgeKind,
    Rollup,
    Query,
}

/// Every part of the ontology. What a scenario expects of another ontology does not count.
pub fn coverage(ontology: &Ontology, scenarios: &[Scenario]) -> Vec<Covered> {
    let mut expected = HashSet::new();
    let is_same = |own: Option<&Ontology>| own.is_none_or(|it| it.files() == ontology.files());
    for scenario in scenarios {
        let mut counts = is_same(scenario.ontology.as_ref());
        for step in &scenario.steps {
            match &step.value {
                Step::Migrate(to) => counts = is_same(to.loaded.as_deref()),
                Step::Expect(it) if counts => expected.extend(parts(it, ontology)),
                _ => {}
            }
        }
    }
    let nodes = ontology.nodes.iter().map(|it| (Part::NodeType, it.name.to_string()));
    let edges = ontology.relationships.iter().flat_map(|relationship| {
        let name = &relationship.name.value;
        relationship
            .variants
            .iter()
            .map(move |it| (Part::EdgeKind, format!("{} {name} {}", it.from, it.to)))
    });
    let rollups = ontology.rollups.iter().map(|it| (Part::Rollup, it.name.clone()));
    let queries = ontology.queries.iter().map(|it| (Part::Query, it.name.clone()));
    let judge = |it| {
        let is_expected = expected.contains(&it);
        Covered { part: it.0, name: it.1, is_expected }
    };
    nodes.chain(edges).chain(rollups).chain(queries).map(judge).collect()
}

/// The node types, rollups and kinds of edge of which no scenario expects a row.
pub fn unasserted(ontology: &Ontology, scenarios: &[Scenario]) -> Vec<String> {
    let parts = coverage(ontology, scenarios).into_iter();
    parts.filter(|it| !it.is_expected && it.part != Part::Query).map(|it| it.name).collect()
}

/// An empty expectation covers nothing, since a definition that is broken would meet it.
fn parts(expected: &Expectation, ontology: &Ontology) -> Vec<(Part, String)> {
    let mut parts = Vec::new();
    for (part, entries) in [(Part::NodeType, &expected.nodes), (Part::Rollup, &expected.rollups)] {
        let filled = entries.iter().filter(|(_, rows)| rows.count() > 0);
        parts.extend(filled.map(|(name, _)| (part, name.value.clone())));
    }
    for (name, rows) in expected.edges.iter().filter(|(_, rows)| rows.count() > 0) {
        let Some(relationship) = ontology.relationship(name) else { continue };
        let ends = match rows {
            Rows::Listed(rows) => {
                rows.iter().map(|it| (end_type(it, "from"), end_type(it, "to"))).collect()
            }
            Rows::Counted(_) => vec![(None, None)],
        };
        // A row counts for a kind only if it can be of no other.
        for (from, to) in ends {
            let mut kinds = relationship.variants.iter().filter(|it| {
                from.is_none_or(|from| from == it.from.as_str())
                    && to.is_none_or(|to| to == it.to.as_str())
            });
            if let (Some(it), None) = (kinds.next(), kinds.next()) {
                parts.push((Part::EdgeKind, format!("{} {} {}", it.from, name.value, it.to)));
            }
        }
    }
    let answered = expected.queries.iter().filter(|it| it.rows.count() > 0);
    parts.extend(answered.map(|it| (Part::Query, it.ask.value.clone())));
    parts
}

fn end_type<'a>(row: &'a Row, end: &str) -> Option<&'a str> {
    match &row.iter().find(|(column, _)| column.as_str() == end)?.1 {
        Value::Text(text) => Some(text.rsplit_once(' ')?.0.trim_end()),
        Value::Map(entries) => Some(&entries.first()?.0),
        _ => None,
    }
}
