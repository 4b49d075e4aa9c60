//! A route is one way in which a row yields edges: a foreign key, or a join table's two ends.

use ontograph_ontology::{
    Cardinality, Direction, EdgeMapping, Endpoint, EndpointType, JoinTable, NodeName, NodeType,
    Origin, Relationship, RelationshipName, TableName,
};

use super::builder::DefinitionBuilder;
use super::ids::{self, Id};
use super::input::Input;
use super::{Note, join, search};
use crate::convert::{self, Value};
use crate::lake::Class;
use crate::problem::{Cause, Problem};
use crate::schema::directory::ENTRY_TYPE;
use crate::schema::edge_kinds::{
    Pair, endpoint_types, join_table_pairs, mapping_pairs, origin_text, yielded_pairs,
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
    /// The staged column with its edges' path.
    pub path: String,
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
    let condition = condition(mapping, &builder.input, "_og_passes")?;
    if let Some(selector) = &mapping.selector {
        let column = builder.input.column(&selector.column)?;
        selector
            .values
            .iter()
            .filter_map(|it| never_selected(&column, it))
            .for_each(|it| builder.context.warn(it));
    }
    let far = end(builder, &mapping.far, &mapping.origins(), condition.as_deref(), relationship)?;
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

/// Which of the rows that `count` yield the mapping's edge. `None` if all do.
pub(crate) fn condition(
    mapping: &EdgeMapping,
    input: &Input<'_>,
    count: &str,
) -> Result<Option<String>, Problem> {
    let mut condition = count.to_owned();
    if let Some(selector) = &mapping.selector {
        let value = convert::text(&input.column(&selector.column)?);
        let values = sql::texts(&selector.values);
        condition = format!("({condition} AND ifNull({value} IN ({values}), false))");
    }
    if let Some(filter) = &mapping.filter {
        let filter = convert::condition(&input.expecting(filter, "Bool")?)?;
        condition = format!("if({condition}, toBool({filter}), false)");
    }
    Ok((condition != count).then_some(condition))
}

/// A warning, if the column's type shows that it never has this text.
fn never_selected(column: &Value, value: &str) -> Option<Problem> {
    let (data_type, labels) = (&column.data_type, column.data_type.labels());
    let (is_possible, spelling) = match data_type.class {
        _ if !labels.is_empty() => {
            (labels.iter().any(|(label, _)| *label == sql::text(value)), "one of its labels")
        }
        Class::Bool => (["true", "false"].contains(&value), "`true` or `false`"),
        Class::Integer => {
            (value.parse::<i128>().is_ok_and(|it| it.to_string() == value), "plain digits")
        }
        Class::Decimal | Class::Float => {
            (!value.contains('.') || !value.ends_with('0'), "the number without trailing zeros")
        }
        _ => return None,
    };
    let (name, found) = (column.written.as_str().into(), data_type.bare().to_string().into());
    let cause = Cause::NeverSelected { column: name, found, value: value.into(), spelling };
    (!is_possible).then(|| cause.at(&column.written.location))
}

/// The type that a reference is taken to have where the lake's columns are guessed. `item` is that of one id.
pub(crate) fn guessed_type(endpoint: &Endpoint, item: &str) -> String {
    match &endpoint.cardinality {
        Cardinality::One => format!("Nullable({item})"),
        Cardinality::Array => format!("Array({item})"),
        Cardinality::ArrayField(field) => format!("Array(Tuple({} {item}))", sql::name(field)),
        Cardinality::Delimited(_) => "String".to_owned(),
    }
}

pub(super) fn add_join_table(
    builder: &mut DefinitionBuilder<'_>,
    relationship: &Relationship,
    table: &JoinTable,
) -> Result<(), Problem> {
    let source = end(builder, &table.from, &table.from.origins(), None, relationship)?;
    let target = end(builder, &table.to, &table.to.origins(), None, relationship)?;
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
            Err(Problem {
                cause: Cause::MissingColumn { .. } | Cause::Unselected { .. }, ..
            }) if may_lack_properties && !relationship.join_tables.is_empty() => None,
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
    // In format 1 a tenant column placed no edge.
    let path = match builder.tenant.clone().filter(|_| !ontology.is_in_first_format) {
        Some(path) => builder.remember("tenant", PATH_TYPE, format!("toLowCardinality({path})")),
        None => "_og_path".to_owned(),
    };
    Ok(Route {
        relationship,
        table,
        path,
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
    values: &[Value],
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
        match ids::reference(endpoint, values, (&node, &shape), &builder.input) {
            Ok(id) => references.push((id, node)),
            Err(problem) if is_renamed_to(&node) => return Err(problem),
            Err(problem) => misfit = misfit.or(Some(problem)),
        }
    }
    misfit.filter(|_| references.is_empty()).map_or(Ok(references), Err)
}

/// `origins` are all that the end depends on. Only the rows that meet the `condition` have one.
fn end(
    builder: &mut DefinitionBuilder<'_>,
    endpoint: &Endpoint,
    origins: &[Origin],
    condition: Option<&str>,
    relationship: &Relationship,
) -> Result<End, Problem> {
    let many = endpoint.cardinality != Cardinality::One;
    if endpoint.zero_is_null.is_none() && builder.input.markers.zero_is_null {
        builder.assumptions.notes.push(Note::ZeroIsNull);
    }
    let counts = condition.unwrap_or("_og_passes");
    let values = builder.input.values(
        &endpoint.reference,
        &guessed_type(endpoint, "Int64"),
        Some(counts),
    )?;
    let (kind, id, mut lost) = named_nodes(builder, endpoint, &values, counts)?;
    let none = if many { "[]" } else { "NULL" };
    let mut id = id.unwrap_or_else(|| none.into());
    // What an expression gives in a row that does not count is only a stand-in.
    if condition.is_some() || matches!(endpoint.reference, Origin::Expression(_)) {
        id = format!("if({counts}, {id}, {none})");
        lost = lost.map(|lost| format!("({counts} AND {lost})"));
    }
    let name = format!("{} as {}", origin_text(&endpoint.reference), relationship.name.value);
    builder.unfit.add(name, lost);

    let (prefix, item) = if endpoint.by.is_some() { ("by", ENTRY_TYPE) } else { ("ref", "Int64") };
    let data_type = format!("{}({item})", if many { "Array" } else { "Nullable" });
    let stem = endpoint.reference.columns().first().map_or("expr", |column| column.as_str());
    let id = builder.remember(&format!("{prefix}_{stem}"), &data_type, id);
    let joins = builder.joins.iter().map(|join| join.name.clone());
    let joins = joins.filter(|name| join::may_read(origins, name)).collect();
    Ok(match search::add(builder, endpoint, id.clone(), many) {
        Some(found) => End { id: found, many: true, kind, joins },
        None => End { id, many, kind, joins },
    })
}

/// The type that `values` name, their ids or their entries in a directory, and whether one is lost.
fn named_nodes(
    builder: &mut DefinitionBuilder<'_>,
    endpoint: &Endpoint,
    values: &[Value],
    counts: &str,
) -> Result<(EndKind, Option<String>, Option<String>), Problem> {
    let (ontology, layout) = (builder.context.ontology, builder.context.layout);
    if let Some((name, by)) = endpoint.searched()
        && let Some(node) = ontology.node(name.as_str())
        && let Some((property, value)) = node.property(by.as_str()).zip(values.first())
    {
        let id =
            search::sought(endpoint, value, (node, property), (&builder.input, layout), counts)?;
        return Ok((EndKind::Fixed(name.clone()), Some(id.sql), id.lost));
    }
    let mut references = references(builder, endpoint, values)?;
    let (column, types) = match &endpoint.node {
        EndpointType::FromColumn { column, types } => (column, types),
        EndpointType::Fixed(node) => {
            let (id, lost) = references.pop().map(|(id, _)| (id.sql, id.lost)).unzip();
            return Ok((EndKind::Fixed(node.value.clone()), id, lost.flatten()));
        }
    };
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
    let none = if endpoint.cardinality == Cardinality::One { "NULL" } else { "[]" };
    let id = (!references.is_empty()).then(|| format!("multiIf({}, {none})", sql::list(cases)));
    let known = sql::list(references.iter().map(|(_, node)| sql::text(node)));
    let is_known = format!("has([{known}], {})", sql::name(&kind));
    let leads_nowhere =
        values.first().map(|id| format!("({})", ids::names_unknown_type(&is_known, &named, id)));
    let unfit = references.iter();
    let unfit =
        unfit.filter_map(|(id, node)| Some(format!("({} AND {})", is(node), id.lost.as_ref()?)));
    let lost = convert::any(leads_nowhere.into_iter().chain(unfit));
    Ok((EndKind::Column(kind), id, lost))
}
