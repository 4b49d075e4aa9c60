//! Which kinds of edge an ontology's mappings and join tables yield.

use std::collections::BTreeSet;

use ontograph_ontology::{
    Cardinality, Direction, EdgeMapping, Endpoint, EndpointType, JoinTable, NodeName, NodeType,
    Ontology, Origin, Relationship, Scope, Source,
};

/// The node types at an edge's source and target.
pub(crate) type Pair = (NodeName, NodeName);

/// The node types that an endpoint can name, sorted.
pub(crate) fn endpoint_types(endpoint: &Endpoint) -> Vec<NodeName> {
    let mut names: Vec<_> = match &endpoint.node {
        EndpointType::Fixed(name) => vec![name.value.clone()],
        EndpointType::FromColumn { types, .. } => types.iter().map(|(_, it)| it.clone()).collect(),
    };
    names.sort();
    names.dedup();
    names
}

pub(crate) fn mapping_pairs(node: &NodeType, mapping: &EdgeMapping) -> Vec<Pair> {
    let pair = |far| match mapping.direction {
        Direction::Outgoing => (node.name.value.clone(), far),
        Direction::Incoming => (far, node.name.value.clone()),
    };
    endpoint_types(&mapping.far).into_iter().map(pair).collect()
}

pub(crate) fn join_table_pairs(relationship: &Relationship, table: &JoinTable) -> Vec<Pair> {
    let is_fixed = |end: &Endpoint| matches!(end.node, EndpointType::Fixed(_));
    let targets = endpoint_types(&table.to);
    let sources = endpoint_types(&table.from).into_iter();
    let pairs = sources.flat_map(|from| targets.iter().map(move |to| (from.clone(), to.clone())));
    let is_listed = |(from, to): &Pair| {
        relationship.variants.iter().any(|variant| variant.from == *from && variant.to == *to)
    };
    pairs.filter(|pair| is_fixed(&table.from) || is_fixed(&table.to) || is_listed(pair)).collect()
}

/// A pair is listed once for each mapping and join table that yields it.
pub(crate) fn yielded_pairs(ontology: &Ontology, relationship: &Relationship) -> Vec<Pair> {
    let mapped = ontology.nodes.iter().flat_map(|node| {
        let mappings =
            node.mappings().filter(|it| it.relationship.value == relationship.name.value);
        mappings.flat_map(move |mapping| mapping_pairs(node, mapping))
    });
    let joined = relationship.join_tables.iter().flat_map(|it| join_table_pairs(relationship, it));
    mapped.chain(joined).collect()
}

/// What gives a consumer's edges their path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    Namespace,
    Tenant,
    /// They are all at `0/`.
    Nowhere,
}

/// A kind of edge that a consumer yields.
pub(crate) struct Yielded<'a> {
    pub consumer: String,
    pub relationship: &'a Relationship,
    pub pair: Pair,
    pub placement: Placement,
}

pub(crate) fn yielded_edges(ontology: &Ontology) -> Vec<Yielded<'_>> {
    let placement = |source: &Source, has_tenant: bool| match source.scope {
        _ if has_tenant && !ontology.is_in_first_format => Placement::Tenant,
        Scope::Namespaced => Placement::Namespace,
        Scope::Global => Placement::Nowhere,
    };
    let mut all = Vec::new();
    let mut add = |consumer: String, relationship, pairs: Vec<_>, placement| {
        let yielded = |pair| Yielded { consumer: consumer.clone(), relationship, pair, placement };
        all.extend(pairs.into_iter().map(yielded));
    };
    for node in &ontology.nodes {
        for (etl, mapping) in
            node.etl.iter().flat_map(|etl| etl.mappings.iter().map(move |it| (etl, it)))
        {
            if let Some(relationship) = ontology.relationship(mapping.relationship.as_str()) {
                let placement = placement(&etl.source, node.tenant_property().is_some());
                add(node.consumer(etl), relationship, mapping_pairs(node, mapping), placement);
            }
        }
    }
    for relationship in &ontology.relationships {
        for (index, table) in relationship.join_tables.iter().enumerate() {
            let name = join_table_name(ontology, relationship, index);
            let placement = placement(&table.source, table.tenant_column.is_some());
            add(name, relationship, join_table_pairs(relationship, table), placement);
        }
    }
    all
}

/// A condition that picks the edges of a relationship that others write. `None` if we write all.
pub(crate) fn foreign_edges(ontology: &Ontology, relationship: &Relationship) -> Option<String> {
    let of_kind = format!("relationship_kind = {}", sql::text(&relationship.name.value));
    let theirs = foreign_pairs(ontology, relationship)?;
    if theirs.is_empty() {
        return Some(of_kind);
    }
    let theirs = sql::list(theirs.iter().map(|(from, to)| sql::tuple([from, to].map(sql::text))));
    Some(format!("{of_kind} AND (source_kind, target_kind) IN [{theirs}]"))
}

/// The variants that no source yields, if there are any. An empty list stands for every edge.
pub(crate) fn foreign_pairs(ontology: &Ontology, relationship: &Relationship) -> Option<Vec<Pair>> {
    let ours = yielded_pairs(ontology, relationship);
    let declared = relationship.variants.iter().map(|it| (it.from.clone(), it.to.clone()));
    let theirs: Vec<_> = declared.filter(|it| !ours.is_empty() && !ours.contains(it)).collect();
    (ours.is_empty() || !theirs.is_empty()).then_some(theirs)
}

/// The relationship's name, and as much more as tells its join tables apart.
pub fn join_table_name(ontology: &Ontology, relationship: &Relationship, index: usize) -> String {
    let name = relationship.name.as_str();
    let tables: Vec<_> = relationship.join_tables.iter().map(|it| &it.source.table.value).collect();
    match tables.get(index) {
        Some(table) if tables.len() > 1 || ontology.node(name).is_some() => {
            match tables.iter().take(index).filter(|other| *other == table).count() {
                0 => format!("{name}.{table}"),
                earlier => format!("{name}.{table}.{}", earlier + 1),
            }
        }
        _ => name.to_owned(),
    }
}

/// An endpoint in words. A node's mappings are bound in the order of these texts, which decides the
/// names of stored columns. So they must never change.
pub(crate) fn endpoint_text(endpoint: &Endpoint) -> String {
    let mut words = vec![origin_text(&endpoint.reference)];
    words.extend(endpoint.by.iter().map(|by| format!("by {}", by.value)));
    words.extend(match &endpoint.cardinality {
        Cardinality::One => None,
        Cardinality::Array => Some("Array".into()),
        Cardinality::ArrayField(field) => Some(format!("ArrayField({})", quoted(field))),
        Cardinality::Delimited(delimiter) => Some(format!("Delimited({})", quoted(delimiter))),
    });
    words.extend((endpoint.zero_is_null == Some(true)).then(|| "zero is NULL".to_owned()));
    if let EndpointType::FromColumn { column, types } = &endpoint.node {
        // A type under its own name is a kind of edge, and is compared as that.
        let renamed = types.iter().filter(|(written, name)| written != name.as_str());
        let renamed: BTreeSet<_> =
            renamed.map(|(written, name)| format!("{}: {name}", quoted(written))).collect();
        words.push(format!("typed by {} {{{}}}", column.value, sql::list(renamed)));
    }
    sql::list(words)
}

/// The same for a mapping, without its relationship and its direction.
pub(crate) fn mapping_text(mapping: &EdgeMapping) -> String {
    let selector = mapping.selector.iter().map(|it| {
        format!("if {} in [{}]", it.column.value, sql::list(it.values.iter().map(|it| quoted(it))))
    });
    let filter = mapping.filter.iter().map(|it| format!("where ({})", sql::compact(it.text())));
    sql::list([endpoint_text(&mapping.far)].into_iter().chain(selector).chain(filter))
}

pub(crate) fn origin_text(origin: &Origin) -> String {
    match origin {
        Origin::Expression(expression) => format!("({})", sql::compact(expression.text())),
        _ => sql::list(origin.columns().iter().map(|column| &column.value)),
    }
}

fn quoted(text: &str) -> String {
    let escaped =
        |it: char| if it == '\'' { it.to_string() } else { it.escape_debug().to_string() };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
