//! Relationships, and the join tables that fill them.

use crate::{
    ColumnName, Join, Located, Location, NodeName, Origin, Property, RelationshipName, Source,
    TableName,
};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Relationship {
    pub name: Located<RelationshipName>,
    /// Its earlier names, the latest first.
    pub renamed_from: Vec<Located<String>>,
    pub description: Option<String>,
    /// The edge table that holds it.
    pub table: TableName,
    /// The name of its own view: the edge table's, `_`, and its name in lower case.
    pub view: TableName,
    /// As listed, or else derived from the mappings and join tables.
    pub variants: Vec<Variant>,
    pub properties: Vec<Property>,
    pub join_tables: Vec<JoinTable>,
    /// Its view has an edge for each row that yields one, and not one for each pair of ends.
    pub is_parallel: bool,
}

impl Relationship {
    /// The column that tells parallel edges apart.
    pub const EDGE_ID: &str = "edge_id";

    pub(crate) fn view_name(table: &TableName, name: &RelationshipName) -> TableName {
        TableName::new(format!("{table}_{}", name.as_str().to_lowercase()))
    }

    /// Whether we add that column to its view. We do not if a stored property has its name.
    pub fn has_edge_id(&self) -> bool {
        let is_stored = |it: &&Property| !matches!(it.origin, Origin::Virtual);
        let mut stored = self.properties.iter().filter(is_stored);
        self.is_parallel && stored.all(|it| it.name.as_str() != Self::EDGE_ID)
    }
}

/// A pair of types that a relationship may link.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Variant {
    pub from: NodeName,
    pub to: NodeName,
    pub description: Option<String>,
    /// Where it is listed, or else what it was derived from.
    pub location: Location,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct JoinTable {
    pub source: Source,
    pub from: Endpoint,
    pub to: Endpoint,
    pub joins: Vec<Join>,
    /// Says whose each edge is. Only a global source has one.
    pub tenant_column: Option<Located<ColumnName>>,
}

/// How a row names one end of an edge.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Endpoint {
    /// An expression, one column, or as many as the composite key that they refer to.
    pub reference: Origin,
    /// The property that the reference holds, if that is not the id. The type is then fixed.
    pub by: Option<Located<ColumnName>>,
    pub cardinality: Cardinality,
    pub node: EndpointType,
    /// With `None`, it depends on which replicator writes the table.
    pub zero_is_null: Option<bool>,
}

impl Endpoint {
    /// The reference, and the column with its type if it has one.
    pub fn origins(&self) -> Vec<Origin> {
        let kind = match &self.node {
            EndpointType::FromColumn { column, .. } => Some(Origin::Column(column.clone())),
            EndpointType::Fixed(_) => None,
        };
        [self.reference.clone()].into_iter().chain(kind).collect()
    }

    /// The node type and the property, if it refers `by` one.
    pub fn searched(&self) -> Option<(&NodeName, &Located<ColumnName>)> {
        match &self.node {
            EndpointType::Fixed(node) => Some((&node.value, self.by.as_ref()?)),
            EndpointType::FromColumn { .. } => None,
        }
    }
}

/// How many ids a column holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cardinality {
    One,
    Array,
    /// This member of each tuple in an array.
    ArrayField(String),
    /// Text, split at this delimiter.
    Delimited(String),
}

#[derive(Debug, Clone)]
pub enum EndpointType {
    Fixed(Located<NodeName>),
    FromColumn {
        column: Located<ColumnName>,
        /// Every value that yields an edge, with its type: `type_mapping`, and each type's own name
        /// unless that is mapped, cut down to the relationship's variants.
        types: Vec<(String, NodeName)>,
    },
}
