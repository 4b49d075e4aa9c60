//! A route is one way in which a row yields edges: a foreign key, or a join table's two ends.

use ontograph_ontology::{
    Cardinality, ColumnName, Direction, EdgeMapping, Endpoint, EndpointType, JoinTable, Located,
    NodeName, NodeType, Relationship, RelationshipName, TableName,
};

use super::Note;
use super::builder::DefinitionBuilder;
use super::ids::{self, Id};
use crate::convert;
use crate::problem::{Cause, Problem};
use crate::schema::edge_kinds::{
    Pair, endpoint_types, join_table_pairs, mapping_pairs, yielded_pairs,
};
use crate::schema::{
    Column, EDGE_KEY, PATH_TYPE, STAMP, edge_table, property_column, stored_properties,
};

#[derive(Debug, Clone)]
pub(crate) struct Route {
    pub relationship: RelationshipName,
    pub table: TableName,
    /// The edge table's columns, other than the edge's identity and its stamp.
    pub table_properties: Vec<Column>,
    pub source: End,
    pub target: End,
    /// The source and target types that it can yield.
    pub pairs: Vec<Pair>,
    /// Its edges go through claims: other rows may yield them too, or they have properties.
    pub is_shared: bool,
    /// Each column of the edge table, and the staged column that fills it.
    pub properties: Vec<(String, String)>,
}

#[derive(Debug, Clone)]
pub(crate) struct End {
    /// A staged column: an id, NULL, or an array of ids.
    pub id: String,
    pub many: bool,
    pub kind: EndKind,
    /// The names of the joins that it is computed from.
    pub joins: Vec<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum EndKind {
    Fixed(NodeName),
    /// A staged column.
    Column(String),
}

pub(super) fn add_mapping(
    builder: &mut DefinitionBuilder<'_>,
    node: &NodeType,
    mapping: &EdgeMapping,
    id_column: &str,
    is_node_shared: bool,
) -> Result<(), Problem> {
    let ontology = builder.context.ontology;
    let Some(relationship) = ontology.relationship(mapping.relationship.as_str()) else {
        return Ok(());
    };
    let kind = EndKind::Fixed(node.name.value.clone());
    let near = End { id: id_column.to_owned(), many: false, kind, joins: Vec::new() };
    let far = end(builder, &mapping.far, relationship)?;
    let (source, target) = match mapping.direction {
        Direction::Outgoing => (near, far),
        Direction::Incoming => (far, near),
    };
    let pairs = mapping_pairs(node, mapping);
    let yielded = yielded_pairs(ontology, relationship);
    let is_shared = is_node_shared
        || relationship.is_parallel
        || stored_properties(&relationship.properties).next().is_some()
        || pairs.iter().any(|pair| yielded.iter().filter(|it| *it == pair).count() > 1);
    let route = Route { is_shared, ..route(builder, relationship, source, target, pairs, true)? };
    builder.routes.push(route);
    Ok(())
}

pub(super) fn add_join_table(
    builder: &mut DefinitionBuilder<'_>,
    relationship: &Relationship,
    table: &JoinTable,
) -> Result<(), Problem> {
    let (source, target) =
        (end(builder, &table.from, relationship)?, end(builder, &table.to, relationship)?);
    let pairs = join_table_pairs(relationship, table);
    let route = route(builder, relationship, source, target, pairs, false)?;
    builder.routes.push(route);
    Ok(())
}

/// A relationship's properties are written for its join tables, so a node's source may lack them.
fn route(
    builder: &mut DefinitionBuilder<'_>,
    relationship: &Relationship,
    source: End,
    target: End,
    pairs: Vec<Pair>,
    may_lack_properties: bool,
) -> Result<Route, Problem> {
    let (ontology, layout) = (builder.context.ontology, builder.context.layout);
    let edges = ontology.edge_tables.iter().find(|it| it.name == relationship.table);
    let table = edges.map(|edges| edge_table(ontology, edges, layout)).unwrap_or_default();
    let mut properties = Vec::new();
    for property in stored_properties(&relationship.properties) {
        let name = property_column(ontology, relationship, property);
        let Some(column) = table.column(&name) else { continue };
        let counted_as = format!("{}.{}", relationship.name.value, property.name.value);
        let sql = match builder.property(None, counted_as, property, &column.data_type) {
            Err(Problem { cause: Cause::MissingColumn { .. }, .. })
                if may_lack_properties && !relationship.join_tables.is_empty() =>
            {
                None
            }
            other => other?,
        };
        if let Some(sql) = sql {
            let staged = builder.remember(&format!("e_{name}"), &column.data_type, sql);
            properties.push((name, staged));
        }
    }
    let mut table_properties = table.columns;
    table_properties.retain(|it| !EDGE_KEY.iter().chain(&STAMP).any(|name| *name == it.name));
    let (relationship, table) = (relationship.name.value.clone(), relationship.table.clone());
    Ok(Route {
        relationship,
        table,
        table_properties,
        source,
        target,
        pairs,
        is_shared: true,
        properties,
    })
}

/// The ids that an endpoint names, for each type whose key its columns can hold. A type column may
/// admit every node type, so a type that does not fit is an error only if `type_mapping` names it,
/// or if no type fits.
fn references(
    builder: &mut DefinitionBuilder<'_>,
    endpoint: &Endpoint,
) -> Result<Vec<(Id, NodeName)>, Problem> {
    let is_renamed_to = |node: &NodeName| match &endpoint.node {
        EndpointType::FromColumn { types, .. } => {
            types.iter().any(|(written, it)| it == node && written != node.as_str())
        }
        EndpointType::Fixed(_) => false,
    };
    let (mut references, mut misfit) = (Vec::new(), None);
    for node in endpoint_types(endpoint) {
        let shape = builder.context.id_shape(&node, endpoint)?;
        builder.assumptions.id_shapes.push((node.clone(), shape.clone()));
        match ids::reference(endpoint, &node, &shape, &builder.input) {
            Ok(id) => references.push((id, node)),
            Err(problem) if is_renamed_to(&node) => return Err(problem),
            Err(problem) => misfit = misfit.or(Some(problem)),
        }
    }
    misfit.filter(|_| references.is_empty()).map_or(Ok(references), Err)
}

fn end(
    builder: &mut DefinitionBuilder<'_>,
    endpoint: &Endpoint,
    relationship: &Relationship,
) -> Result<End, Problem> {
    let many = endpoint.cardinality != Cardinality::One;
    if endpoint.zero_is_null.is_none() && builder.input.markers.zero_is_null {
        builder.assumptions.notes.push(Note::ZeroIsNull);
    }
    let mut references = references(builder, endpoint)?;
    let (kind, id, lost) = match &endpoint.node {
        EndpointType::Fixed(node) => {
            let (id, lost) = references.pop().map(|(id, _)| (id.sql, id.lost)).unzip();
            (EndKind::Fixed(node.value.clone()), id, lost.flatten())
        }
        EndpointType::FromColumn { column, types } => {
            let named = builder.input.column(column)?;
            let value = convert::text(&named);
            let written = sql::list(types.iter().map(|(written, _)| sql::text(written)));
            let names = sql::list(types.iter().map(|(_, name)| sql::text(name)));
            let kind = match types.is_empty() {
                true => "''".to_owned(),
                false => format!("transform(ifNull({value}, ''), [{written}], [{names}], '')"),
            };
            let kind = builder.remember(&format!("kind_{}", column.value), PATH_TYPE, kind);
            let is = |node: &NodeName| format!("{} = {}", sql::name(&kind), sql::text(node));
            let cases = references.iter().map(|(id, node)| format!("{}, {}", is(node), id.sql));
            let id = (!references.is_empty()).then(|| {
                format!("multiIf({}, {})", sql::list(cases), if many { "[]" } else { "NULL" })
            });
            let known = sql::list(references.iter().map(|(_, node)| sql::text(node)));
            let is_known = format!("has([{known}], {})", sql::name(&kind));
            let first = endpoint.columns.first().map(|it| builder.input.column(it)).transpose()?;
            let leads_nowhere =
                first.map(|id| format!("({})", ids::names_unknown_type(&is_known, &named, &id)));
            let unfit = references.iter();
            let unfit = unfit
                .filter_map(|(id, node)| Some(format!("({} AND {})", is(node), id.lost.as_ref()?)));
            let lost = convert::any(leads_nowhere.into_iter().chain(unfit));
            (EndKind::Column(kind), id, lost)
        }
    };
    let columns = sql::list(endpoint.columns.iter().map(|it| &it.value));
    builder.unfit.add(format!("{columns} as {}", relationship.name.value), lost);
    let (data_type, none) = if many { ("Array(Int64)", "[]") } else { ("Nullable(Int64)", "NULL") };
    let stem = endpoint.columns.first().map(|column| column.to_string()).unwrap_or_default();
    let id = builder.remember(&format!("ref_{stem}"), data_type, id.unwrap_or_else(|| none.into()));
    let is_read = |join: &String| {
        let prefix = format!("{join}.");
        columns_of(endpoint).any(|column| column.as_str().starts_with(&prefix))
    };
    let joins = builder.joins.iter().map(|join| join.name.clone()).filter(is_read).collect();
    Ok(End { id, many, kind, joins })
}

/// The columns with its ids, and the one with its type if it has one.
pub(super) fn columns_of(endpoint: &Endpoint) -> impl Iterator<Item = &Located<ColumnName>> {
    let kind = match &endpoint.node {
        EndpointType::FromColumn { column, .. } => Some(column),
        EndpointType::Fixed(_) => None,
    };
    endpoint.columns.iter().chain(kind)
}
