//! A route is one way in which a row yields edges: a foreign key, or a join table's two ends.

use ontograph_ontology::{
    Cardinality, Direction, EdgeMapping, Endpoint, EndpointType, JoinTable, NodeName, NodeType,
    Ontology, Relationship, RelationshipName, TableName,
};

use super::builder::DefinitionBuilder;
use super::convert;
use super::ids::{self, Id};
use crate::problem::{Cause, Problem};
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
    pub pairs: Vec<(NodeName, NodeName)>,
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
}

#[derive(Debug, Clone)]
pub(crate) enum EndKind {
    Fixed(NodeName),
    /// A staged column.
    Column(String),
}

fn types(endpoint: &Endpoint) -> Vec<NodeName> {
    let mut names: Vec<_> = match &endpoint.node {
        EndpointType::Fixed(name) => vec![name.value.clone()],
        EndpointType::FromColumn { types, .. } => types.iter().map(|(_, it)| it.clone()).collect(),
    };
    names.sort();
    names.dedup();
    names
}

pub(crate) fn mapping_pairs(node: &NodeType, mapping: &EdgeMapping) -> Vec<(NodeName, NodeName)> {
    let pair = |far| match mapping.direction {
        Direction::Outgoing => (node.name.value.clone(), far),
        Direction::Incoming => (far, node.name.value.clone()),
    };
    types(&mapping.far).into_iter().map(pair).collect()
}

pub(crate) fn join_table_pairs(
    relationship: &Relationship,
    table: &JoinTable,
) -> Vec<(NodeName, NodeName)> {
    let is_fixed = |end: &Endpoint| matches!(end.node, EndpointType::Fixed(_));
    let targets = types(&table.to);
    let sources = types(&table.from).into_iter();
    let pairs = sources.flat_map(|from| targets.iter().map(move |to| (from.clone(), to.clone())));
    let is_listed = |(from, to): &(NodeName, NodeName)| {
        relationship.variants.iter().any(|variant| variant.from == *from && variant.to == *to)
    };
    pairs.filter(|pair| is_fixed(&table.from) || is_fixed(&table.to) || is_listed(pair)).collect()
}

/// How many mappings and join tables can yield this kind of edge.
fn yielders(
    ontology: &Ontology,
    relationship: &Relationship,
    pair: &(NodeName, NodeName),
) -> usize {
    let mapped = ontology.nodes.iter().flat_map(|node| {
        let mappings = node.etl.iter().flat_map(|etl| &etl.mappings);
        let mappings = mappings.filter(|it| it.relationship.value == relationship.name.value);
        mappings.flat_map(move |mapping| mapping_pairs(node, mapping))
    });
    let joined = relationship.join_tables.iter().flat_map(|it| join_table_pairs(relationship, it));
    mapped.chain(joined).filter(|other| other == pair).count()
}

impl DefinitionBuilder<'_> {
    pub(super) fn route_mapping(
        &mut self,
        node: &NodeType,
        mapping: &EdgeMapping,
        id_column: &str,
        is_node_shared: bool,
    ) -> Result<(), Problem> {
        let ontology = self.context.ontology;
        let Some(relationship) = ontology.relationship(mapping.relationship.as_str()) else {
            return Ok(());
        };
        let kind = EndKind::Fixed(node.name.value.clone());
        let near = End { id: id_column.to_owned(), many: false, kind };
        let far = self.end(&mapping.far, relationship)?;
        let (source, target) = match mapping.direction {
            Direction::Outgoing => (near, far),
            Direction::Incoming => (far, near),
        };
        let pairs = mapping_pairs(node, mapping);
        let is_shared = is_node_shared
            || relationship.is_parallel
            || stored_properties(&relationship.properties).next().is_some()
            || pairs.iter().any(|pair| yielders(ontology, relationship, pair) > 1);
        let route = Route { is_shared, ..self.route(relationship, source, target, pairs, true)? };
        self.routes.push(route);
        Ok(())
    }

    pub(super) fn route_join_table(
        &mut self,
        relationship: &Relationship,
        table: &JoinTable,
    ) -> Result<(), Problem> {
        let (source, target) =
            (self.end(&table.from, relationship)?, self.end(&table.to, relationship)?);
        let pairs = join_table_pairs(relationship, table);
        let route = self.route(relationship, source, target, pairs, false)?;
        self.routes.push(route);
        Ok(())
    }

    /// A relationship's properties are written for its join tables, so a node's source may lack them.
    fn route(
        &mut self,
        relationship: &Relationship,
        source: End,
        target: End,
        pairs: Vec<(NodeName, NodeName)>,
        may_lack_properties: bool,
    ) -> Result<Route, Problem> {
        let (ontology, layout) = (self.context.ontology, self.context.layout);
        let edges = ontology.edge_tables.iter().find(|it| it.name == relationship.table);
        let table = edges.map(|edges| edge_table(ontology, edges, layout)).unwrap_or_default();
        let mut properties = Vec::new();
        for property in stored_properties(&relationship.properties) {
            let name = property_column(ontology, relationship, property);
            let Some(column) = table.column(&name) else { continue };
            let counted_as = format!("{}.{}", relationship.name.value, property.name.value);
            let sql = match self.property(None, counted_as, property, &column.data_type) {
                Err(Problem { cause: Cause::MissingColumn { .. }, .. })
                    if may_lack_properties && !relationship.join_tables.is_empty() =>
                {
                    None
                }
                other => other?,
            };
            if let Some(sql) = sql {
                let staged = self.remember(&format!("e_{name}"), &column.data_type, sql);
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

    /// The ids that an endpoint names, for each type whose key its columns can hold. A type column
    /// may admit every node type, so a misfit is an error only if the author named it, or if all are.
    fn references(&mut self, endpoint: &Endpoint) -> Result<Vec<(Id, NodeName)>, Problem> {
        let is_renamed_to = |node: &NodeName| match &endpoint.node {
            EndpointType::FromColumn { types, .. } => {
                types.iter().any(|(written, it)| it == node && written != node.as_str())
            }
            EndpointType::Fixed(_) => false,
        };
        let (mut references, mut misfit) = (Vec::new(), None);
        for node in types(endpoint) {
            let shape = self.context.id_shape(&node, endpoint)?;
            self.shapes.push(format!("{node} {}", shape.stored_form()));
            match ids::reference(endpoint, &node, &shape, &self.input) {
                Ok(id) => references.push((id, node)),
                Err(problem) if is_renamed_to(&node) => return Err(problem),
                Err(problem) => misfit = misfit.or(Some(problem)),
            }
        }
        misfit.filter(|_| references.is_empty()).map_or(Ok(references), Err)
    }

    fn end(&mut self, endpoint: &Endpoint, relationship: &Relationship) -> Result<End, Problem> {
        let many = endpoint.cardinality != Cardinality::One;
        if endpoint.zero_is_null.is_none() && self.input.marks.zero_is_null {
            self.notes.push("zero is NULL".into());
        }
        let mut references = self.references(endpoint)?;
        let (kind, id, lost) = match &endpoint.node {
            EndpointType::Fixed(node) => {
                let (id, lost) = references.pop().map(|(id, _)| (id.sql, id.lost)).unzip();
                (EndKind::Fixed(node.value.clone()), id, lost.flatten())
            }
            EndpointType::FromColumn { column, types } => {
                let named = self.input.column(column)?;
                let value = convert::text(&named);
                let written = sql::list(types.iter().map(|(written, _)| sql::text(written)));
                let names = sql::list(types.iter().map(|(_, name)| sql::text(name)));
                let kind = match types.is_empty() {
                    true => "''".to_owned(),
                    false => format!("transform(ifNull({value}, ''), [{written}], [{names}], '')"),
                };
                let kind = self.remember(&format!("kind_{}", column.value), PATH_TYPE, kind);
                let is = |node: &NodeName| format!("{} = {}", sql::name(&kind), sql::text(node));
                let cases = references.iter().map(|(id, node)| format!("{}, {}", is(node), id.sql));
                let id = (!references.is_empty()).then(|| {
                    format!("multiIf({}, {})", sql::list(cases), if many { "[]" } else { "NULL" })
                });
                let known = references.iter().map(|(_, node)| sql::text(node));
                let leads_nowhere = ids::is_given(endpoint, &self.input)?.map(|is_given| {
                    let (kind, known) = (sql::name(&kind), sql::list(known));
                    format!(
                        "(NOT has([{known}], {kind}) AND {} AND {is_given})",
                        convert::is_given(&named)
                    )
                });
                let losses = references.iter();
                let losses = losses.filter_map(|(id, node)| {
                    Some(format!("({} AND {})", is(node), id.lost.as_ref()?))
                });
                let lost = convert::any(leads_nowhere.into_iter().chain(losses));
                (EndKind::Column(kind), id, lost)
            }
        };
        let columns = sql::list(endpoint.columns.iter().map(|it| &it.value));
        self.losses.add(format!("{columns} as {}", relationship.name.value), lost);
        let (data_type, none) =
            if many { ("Array(Int64)", "[]") } else { ("Nullable(Int64)", "NULL") };
        let stem = endpoint.columns.first().map(|column| column.to_string()).unwrap_or_default();
        let id =
            self.remember(&format!("ref_{stem}"), data_type, id.unwrap_or_else(|| none.into()));
        Ok(End { id, many, kind })
    }
}
