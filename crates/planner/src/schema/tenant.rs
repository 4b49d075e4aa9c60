//! The path that a tenant column gives to the edges of its row.

use ontograph_ontology::{Ontology, Relationship};

use super::edge_kinds::{Pair, join_table_pairs, mapping_pairs, yielded_pairs};
use crate::lake::{Class, DataType};

/// Like 0, it is no tenant: a value that does not fit can be stored as this.
pub(crate) const NIL_UUID: &str = "00000000-0000-0000-0000-000000000000";

/// `<tenant>/`, or `0/` for a value that names none.
pub(crate) fn path(value: &str, data_type: &DataType) -> String {
    format!("concat(ifNull(nullIf({}, ''), '0'), '/')", segment(value, data_type))
}

/// A signed integer holds a large id by its bits. Text is escaped as in a URL, so that it stays one
/// segment and is never taken for the mark of a left-out row.
pub(crate) fn segment(value: &str, data_type: &DataType) -> String {
    match data_type.class {
        Class::Integer => format!("toString(toUInt64({value}))"),
        Class::Uuid => format!("nullIf(toString({value}), '{NIL_UUID}')"),
        _ => {
            let text = format!("replaceAll(replaceAll(toString({value}), '%', '%25'), '/', '%2F')");
            format!("replaceRegexpOne(replaceRegexpOne({text}, '^-$', '%2D'), '^[?]$', '%3F')")
        }
    }
}

/// Picks the kinds of edge that only rows with a tenant column yield. Their path is no namespace's, so
/// it follows no move. `None` if there is no such kind.
pub(crate) fn placed_edges(ontology: &Ontology) -> Option<String> {
    let mut kinds = Vec::new();
    for relationship in &ontology.relationships {
        let (placed, all) =
            (placed_pairs(ontology, relationship), yielded_pairs(ontology, relationship));
        let count = |pairs: &[Pair], pair: &Pair| pairs.iter().filter(|it| *it == pair).count();
        let only = placed.iter().filter(|it| count(&placed, it) == count(&all, it));
        let name = relationship.name.as_str();
        kinds.extend(
            only.map(|(from, to)| sql::tuple([name, from.as_str(), to.as_str()].map(sql::text))),
        );
    }
    let kinds = (!kinds.is_empty()).then(|| sql::list(kinds))?;
    Some(format!("(relationship_kind, source_kind, target_kind) IN [{kinds}]"))
}

fn placed_pairs(ontology: &Ontology, relationship: &Relationship) -> Vec<Pair> {
    let nodes = ontology.nodes.iter().filter(|node| node.tenant_property().is_some());
    let mapped = nodes.flat_map(|node| {
        let own = node.mappings().filter(|it| it.relationship.value == relationship.name.value);
        own.flat_map(move |mapping| mapping_pairs(node, mapping))
    });
    let tables = relationship.join_tables.iter().filter(|it| it.tenant_column.is_some());
    mapped.chain(tables.flat_map(|it| join_table_pairs(relationship, it))).collect()
}
