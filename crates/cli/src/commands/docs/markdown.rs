//! The Markdown page, as blocks that empty lines separate.

use super::catalog::{Catalog, Property, Query, Relationship, Type};
use super::escape::{code, expression, markdown as text};
use super::sources::{Fact, Source};
use super::{MARK, mermaid};

const DIAGRAMS: &str = "Each domain's diagram shows its edges to its own types, and to those of the \
                        domains above it, which are rounded.";
const OPTIONAL: &str =
    "This domain is optional: a lake that has none of its tables is indexed without it.";

pub fn page(catalog: &Catalog) -> String {
    let mut blocks = vec![MARK.into(), "# Data model".into(), prose(&catalog.description)];
    let nodes = catalog.nodes.iter().map(|node| {
        let Type { name, view, sources, description, .. } = &node.about;
        let table = sources.first().map(|it| code(&it.table)).unwrap_or_default();
        let domain = catalog.domains.get(node.domain).map(|it| prose(&it.name));
        [text(name), code(view), table, domain.unwrap_or_default(), first_sentence(description)]
    });
    blocks.push(table(["Node", "View", "Lake table", "Domain", "Meaning"], nodes));

    let has_several = catalog.domains.len() > 1;
    blocks.extend(has_several.then(|| DIAGRAMS.into()));
    blocks.extend(catalog.hubs.iter().filter(|_| has_several).map(|it| {
        format!(
            "{} is linked to most types, so only its own domain's diagram has it. \
             [Relationships](#relationships) lists all its edges.",
            text(it)
        )
    }));
    for (position, domain) in catalog.domains.iter().enumerate() {
        let nameless = if has_several { "Other node types" } else { "Node types" };
        blocks.push(format!("## {}", text(domain.name.as_deref().unwrap_or(nameless))));
        blocks.push(prose(&domain.description));
        blocks.extend(domain.optional.then(|| OPTIONAL.into()));
        blocks.push(mermaid::diagram(catalog, position));
        for node in catalog.nodes.iter().filter(|it| it.domain == position) {
            blocks.extend(section(&node.about, prose(&node.about.description)));
        }
    }
    blocks.extend(relationships(&catalog.relationships));
    blocks.extend((!catalog.rollups.is_empty()).then(|| "## Rollups".into()));
    for Type { name, view, description, properties, sources, .. } in &catalog.rollups {
        let read = sources
            .iter()
            .map(source)
            .map(|[from, facts]| format!("{} aggregates {from}, {facts}.", code(view)));
        blocks.extend([format!("### {}", text(name)), prose(description)].into_iter().chain(read));
        blocks.push(table(["Column", "Type", "From", "Meaning"], properties.iter().map(property)));
    }
    if !catalog.queries.is_empty() {
        blocks.push("## Named queries".into());
        blocks.push(table(["Name", "Answer", "Parameters"], catalog.queries.iter().map(query)));
    }
    blocks.retain(|it| !it.is_empty());
    blocks.join("\n\n") + "\n"
}

fn section(about: &Type, introduction: String) -> [String; 4] {
    let properties = about.properties.iter().map(property);
    [
        format!("### {}", text(&about.name)),
        introduction,
        table(["Property", "Type", "From", "Meaning"], properties),
        table(["Lake table", "How it is read"], about.sources.iter().map(source)),
    ]
}

fn relationships(relationships: &[Relationship]) -> Vec<String> {
    if relationships.is_empty() {
        return Vec::new();
    }
    let meanings = relationships.iter().map(|Relationship { about, table, .. }| {
        [code(&about.name), code(&about.view), code(table), prose(&about.description)]
    });
    let links = relationships.iter().flat_map(|relationship| {
        relationship.links.iter().map(|link| {
            let origins = link.origins.iter().map(|it| expression(it));
            let origins = origins.collect::<Vec<_>>().join("<br>");
            let name = code(&relationship.about.name);
            [name, text(&link.from), text(&link.to), origins, prose(&link.description)]
        })
    });
    let mut blocks = vec![
        "## Relationships".into(),
        table(["Relationship", "View", "Edge table", "Meaning"], meanings),
        table(["Relationship", "From", "To", "Comes from", "Meaning"], links),
    ];
    let detailed = relationships.iter().map(|it| &it.about);
    let detailed = detailed.filter(|it| !it.properties.is_empty() || !it.sources.is_empty());
    blocks.extend(detailed.flat_map(|it| section(it, String::new())));
    blocks
}

fn property(property: &Property) -> [String; 4] {
    let kind = [code(&property.kind)].into_iter().chain(property.notes.iter().map(|&it| it.into()));
    let labels = property.labels.iter().map(|(number, it)| format!("{number} {}", code(it)));
    let meaning = [prose(&property.description), labels.collect::<Vec<_>>().join(", ")];
    [
        code(&property.name),
        kind.collect::<Vec<_>>().join(", "),
        property.origin.as_deref().map(expression).unwrap_or_default(),
        meaning.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("<br>"),
    ]
}

fn source(source: &Source) -> [String; 2] {
    let facts = source.facts.iter().map(|Fact(words, value)| match value {
        Some(value) => format!("{words} {}", expression(value)),
        None => (*words).into(),
    });
    [code(&source.table), facts.collect::<Vec<_>>().join(", ")]
}

fn query(query: &Query) -> [String; 3] {
    let parameters = query.parameters.iter().map(|it| {
        let default = it.default.as_ref().map(|it| format!("default {}", code(it)));
        let default = default.unwrap_or_else(|| "required".into());
        let meaning = it.description.as_ref().map(|it| format!(": {}", text(it)));
        format!("{} ({}, {default}){}", code(&it.name), it.kind, meaning.unwrap_or_default())
    });
    [code(&query.name), prose(&query.description), parameters.collect::<Vec<_>>().join("<br>")]
}

fn prose(words: &Option<String>) -> String {
    words.as_deref().map(text).unwrap_or_default()
}

fn first_sentence(words: &Option<String>) -> String {
    let words = words.as_deref().unwrap_or_default();
    let mut stops = words.match_indices(". ").map(|(position, _)| words.split_at(position));
    let stop = stops.find(|(_, rest)| rest.chars().nth(2).is_some_and(char::is_uppercase));
    text(stop.map_or(words, |(sentence, _)| sentence))
}

/// Leaves out the columns that are empty, and is empty without rows.
fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.collect();
    let used: Vec<_> = (0..N).filter(|&at| rows.iter().any(|row| !row[at].is_empty())).collect();
    if used.is_empty() {
        return String::new();
    }
    let line = |cells: [&str; N]| {
        format!("| {} |", used.iter().map(|&at| cells[at]).collect::<Vec<_>>().join(" | "))
    };
    let head = [line(header), format!("|{}", "---|".repeat(used.len()))];
    let body = rows.iter().map(|row| line(row.each_ref().map(String::as_str)));
    head.into_iter().chain(body).collect::<Vec<_>>().join("\n")
}
