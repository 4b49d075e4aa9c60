//! Relationships: those with a file, and those that only mappings name.

use super::{
    Settings, Views, Written, join_table,
    property::{self, Owner},
    text,
};
use crate::{
    Code, Diagnostics, Located, NodeType, Relationship, RelationshipName, Severity, TableName,
    Variant, raw,
};

pub(super) fn check_all(
    written: &Written,
    nodes: &[NodeType],
    settings: &Settings<'_>,
    views: &mut Views,
    found: &mut Diagnostics,
) -> Vec<Relationship> {
    let mut relationships: Vec<Relationship> = Vec::new();
    for (name, file) in &written.edges {
        let name = text::name(name, RelationshipName::new, found);
        if let Some(first) = relationships.iter().find(|other| other.name.value == name.value) {
            let message =
                format!("`{}` is already declared at {}", name.value, first.name.location);
            let help = "merge the two files; `etl` takes a list of join tables";
            found.error(Code::NameClash, &name.location, message, help);
            continue;
        }
        relationships.push(check(name, file, settings, found));
    }
    let declared = relationships.len();
    for mapping in nodes.iter().flat_map(NodeType::mappings) {
        let name = &mapping.relationship;
        if relationships.iter().all(|other| other.name.value != name.value) {
            warn_if_misspelled(name, &relationships[..declared], found);
            relationships.push(check(name.clone(), &raw::EdgeFile::default(), settings, found));
        }
    }
    for Relationship { name, view, .. } in &relationships {
        let owner = format!("relationship `{}`", name.value);
        views.claim(view, owner, &name.location, "rename one of the two", found);
    }
    relationships
}

fn check(
    name: Located<RelationshipName>,
    file: &raw::EdgeFile,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Relationship {
    let table = file.table.as_ref().map(|table| TableName::new(table.as_str()));
    let table = table.unwrap_or_else(|| settings.default_edge_table.value.clone());
    let has_values = file.properties.iter().any(|(_, it)| it.served_by.is_none());
    let properties = property::check_all(&file.properties, Owner::Edge, settings, found);
    let join_tables =
        file.etl.iter().filter_map(|it| join_table::check(it, &properties, settings, found));
    let join_tables = join_tables.collect();
    Relationship {
        is_parallel: file.parallel.unwrap_or(has_values && !file.etl.is_empty()),
        description: file.description.clone(),
        view: Relationship::view_name(&table, &name),
        renamed_from: file.renamed_from.clone(),
        name,
        table,
        variants: file.variants.iter().filter_map(|it| variant(it, settings, found)).collect(),
        properties,
        join_tables,
    }
}

fn variant(
    written: &raw::Variant,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<Variant> {
    let from = settings.node(&written.from_node.node, Severity::Error, found);
    let to = settings.node(&written.to_node.node, Severity::Error, found);
    let Located { value: from, location } = from?;
    Some(Variant { from, to: to?.value, description: written.description.clone(), location })
}

/// Any name in `as` makes a relationship, so a typo would go unnoticed.
fn warn_if_misspelled(
    name: &Located<RelationshipName>,
    declared: &[Relationship],
    found: &mut Diagnostics,
) {
    let nearest = crate::nearest(name.as_str(), declared.iter().map(|other| other.name.as_str()));
    if let Some(similar) = nearest.filter(|it| strsim::osa_distance(it, name.as_str()) == 1) {
        let message = format!("`{}` has no file, so it becomes a new relationship", name.value);
        let help = format!("did you mean `{similar}`? If not, give it a file under `edges/`");
        found.warning(Code::SimilarRelationship, &name.location, message, help);
    }
}
