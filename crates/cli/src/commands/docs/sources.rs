//! Where a type's rows and edges come from.

use std::collections::BTreeSet;

use ontograph_ontology::{
    self as model, Cardinality, ColumnName, Direction, EdgeMapping, Endpoint, EndpointType, Join,
    JoinTable, Located, NodeEtl, NodeName, Ontology, Origin, Scope,
};
use serde::Serialize;

/// One use of a lake table.
#[derive(Serialize)]
pub struct Source {
    pub table: String,
    pub facts: Vec<Fact>,
}

/// A phrase such as "keyed by", and the author's text that follows it.
#[derive(Serialize)]
pub struct Fact(pub &'static str, pub Option<String>);

/// A pair of types that a relationship links.
#[derive(Default, Serialize)]
pub struct Link {
    pub from: String,
    pub to: String,
    pub description: Option<String>,
    /// `table.column` for a mapping, and `table (from → to)` for a join table.
    pub origins: Vec<String>,
    /// The node types whose mappings, and so whose SQL, write it.
    mapped_by: Vec<String>,
}

/// One of a node type's sources, then its joins.
pub fn of_node(etl: &NodeEtl) -> Vec<Source> {
    let overrides = etl.overrides.iter().map(|(name, it)| {
        Fact("with", origin(it).map(|origin| format!("{} = {origin}", name.value)))
    });
    let own = source(&etl.source, overrides.collect(), path_facts(&etl.source));
    [own].into_iter().chain(etl.joins.iter().map(of_join)).collect()
}

/// The same for a join table.
pub fn of_join_table(table: &JoinTable) -> Vec<Source> {
    let ends = [("from", &table.from), ("to", &table.to)].into_iter().flat_map(|(words, end)| {
        let typed = match &end.node {
            EndpointType::FromColumn { column, .. } => {
                Some(Fact("whose type is in", Some(column.to_string())))
            }
            EndpointType::Fixed(_) => None,
        };
        [Fact(words, Some(reference(end)))].into_iter().chain(typed)
    });
    let tenant =
        table.tenant_column.iter().map(|it| Fact("whose tenant is in", Some(it.to_string())));
    let own = source(&table.source, ends.chain(tenant).collect(), path_facts(&table.source));
    [own].into_iter().chain(table.joins.iter().map(of_join)).collect()
}

fn of_join(join: &Join) -> Source {
    let on = join
        .on
        .iter()
        .map(|(theirs, ours)| format!("{}.{} = {}", join.name.value, theirs.value, ours.value));
    let words = if join.many { "all rows with" } else { "the newest row with" };
    source(&join.source, vec![Fact(words, Some(on.collect::<Vec<_>>().join(" AND ")))], Vec::new())
}

fn reference(end: &Endpoint) -> String {
    read_as(end, &origin(&end.reference).unwrap_or_default())
}

/// How the end finds its nodes in `value`, which may hold several references.
fn read_as(end: &Endpoint, value: &str) -> String {
    let by = end.by.as_ref().map(|by| format!(" by {}", by.value)).unwrap_or_default();
    match &end.cardinality {
        Cardinality::One => format!("{value}{by}"),
        Cardinality::Array => format!("each of {value}{by}"),
        Cardinality::ArrayField(member) => format!("the {member} of each of {value}{by}"),
        Cardinality::Delimited(delimiter) => format!("each of {value} split at '{delimiter}'{by}"),
    }
}

fn source(source: &model::Source, mut facts: Vec<Fact>, path_facts: Vec<Fact>) -> Source {
    let fallbacks = source.fallbacks.iter().map(|it| Fact("or else", Some(it.to_string())));
    facts.splice(0..0, fallbacks);
    facts.extend(source.query.iter().map(|it| {
        Fact("through", Some(format!("SELECT {} FROM {}", it.select.value, it.from.value)))
    }));
    facts.extend(source.filter.iter().map(|it| Fact("where", Some(it.text().into()))));
    facts.extend(source.key.iter().map(|it| Fact("keyed by", Some(list(it)))));
    let optional = Some(&source.optional_columns).filter(|it| !it.is_empty());
    facts.extend(optional.map(|it| Fact("may lack", Some(list(it)))));
    facts.extend(path_facts);
    facts.extend(source.optional.then_some(Fact("optional", None)));
    Source { table: source.table.to_string(), facts }
}

fn path_facts(source: &model::Source) -> Vec<Fact> {
    match (&source.path_from, source.scope) {
        (_, Scope::Global) => vec![Fact("global", None)],
        (Some(path), _) => {
            let lookup = origin(&path.id).map(|id| format!("{}[{id}]", path.table.table.value));
            vec![Fact("a missing path comes from", lookup)]
        }
        (None, _) => Vec::new(),
    }
}

pub fn origin(origin: &Origin) -> Option<String> {
    match origin {
        Origin::Column(column) => Some(column.to_string()),
        Origin::CompositeKey(columns) => Some(list(columns)),
        Origin::Expression(expression) => Some(expression.text().into()),
        Origin::Virtual => None,
    }
}

/// The relationship's variants, then the other pairs that its mappings and join tables yield.
pub fn links(relationship: &model::Relationship, ontology: &Ontology) -> Vec<Link> {
    let mut links = Vec::new();
    for variant in &relationship.variants {
        link(&mut links, &variant.from, &variant.to).description.clone_from(&variant.description);
    }
    for (node, etl) in ontology.nodes.iter().flat_map(|it| it.etl.iter().map(move |etl| (it, etl)))
    {
        let mappings = etl.mappings.iter();
        for mapping in mappings.filter(|it| it.relationship.value == relationship.name.value) {
            for far in types(&mapping.far) {
                let link = match mapping.direction {
                    Direction::Outgoing => link(&mut links, &node.name, far),
                    Direction::Incoming => link(&mut links, far, &node.name),
                };
                link.origins.push(mapping_origin(etl, mapping));
                link.mapped_by.push(node.name.to_string());
            }
        }
    }
    for table in &relationship.join_tables {
        let (from, to) = (reference(&table.from), reference(&table.to));
        let origin = format!("{} ({from} → {to})", table.source.table.value);
        let ends = [&table.from, &table.to];
        let has_fixed_end = ends.iter().any(|it| matches!(it.node, EndpointType::Fixed(_)));
        for from in types(&table.from) {
            for to in types(&table.to) {
                let mut variants = relationship.variants.iter();
                if has_fixed_end || variants.any(|it| it.from == *from && it.to == *to) {
                    link(&mut links, from, to).origins.push(origin.clone());
                }
            }
        }
    }
    links
}

/// Adds the link if it is new.
fn link<'a>(links: &'a mut Vec<Link>, from: &NodeName, to: &NodeName) -> &'a mut Link {
    let (from, to) = (from.to_string(), to.to_string());
    let position =
        links.iter().position(|it| it.from == from && it.to == to).unwrap_or_else(|| {
            links.push(Link { from, to, ..Link::default() });
            links.len() - 1
        });
    &mut links[position]
}

fn mapping_origin(etl: &NodeEtl, mapping: &EdgeMapping) -> String {
    let selector = mapping
        .selector
        .iter()
        .map(|it| format!(" if {} is {}", it.column.value, it.values.join(" or ")));
    let filter = mapping.filter.iter().map(|it| format!(" where {}", it.text()));
    let reference = read_as(&mapping.far, &mapped_columns(etl, &mapping.far));
    [reference].into_iter().chain(selector).chain(filter).collect()
}

/// Each column with its lake table, which for `join.column` is the joined one.
fn mapped_columns(etl: &NodeEtl, end: &Endpoint) -> String {
    if let Origin::Expression(expression) = &end.reference {
        return format!("{} ({})", etl.source.table.value, expression.text());
    }
    let columns = end.reference.columns().iter().map(|column| {
        let joined = etl.joins.iter().find_map(|join| {
            let rest = column.as_str().strip_prefix(join.name.as_str())?.strip_prefix('.')?;
            Some((&join.source, rest))
        });
        let (source, column) = joined.unwrap_or((&etl.source, column.as_str()));
        match source.query {
            Some(_) => format!("query.{column}"),
            None => format!("{}.{column}", source.table.value),
        }
    });
    columns.collect::<Vec<_>>().join(", ")
}

fn types(end: &Endpoint) -> BTreeSet<&NodeName> {
    match &end.node {
        EndpointType::Fixed(name) => [&name.value].into(),
        EndpointType::FromColumn { types, .. } => types.iter().map(|(_, name)| name).collect(),
    }
}

fn list(columns: &[Located<ColumnName>]) -> String {
    columns.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(", ")
}
