//! Node types, and the edges that their rows yield.

use crate::{
    ColumnName, Endpoint, Expression, Located, Location, NodeName, Origin, Property,
    RelationshipName, Scope, Source, Storage, TableName,
};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NodeType {
    pub name: Located<NodeName>,
    /// Its earlier names, the latest first.
    pub renamed_from: Vec<Located<String>>,
    /// The name of its view.
    pub table: TableName,
    pub domain: Option<String>,
    pub description: Option<String>,
    /// In the author's order. One is `id`. One may be `traversal_path`, which always holds the
    /// row's path in the graph.
    pub properties: Vec<Property>,
    /// Whether its view has a `traversal_path`, declared or not. Without one, a row's path is `0/`.
    pub has_path: bool,
    /// Names stored properties, or `traversal_path` if it has one. It always holds `id`.
    pub sort_key: Vec<ColumnName>,
    pub storage: Storage,
    /// Its sources, which have one scope. Of those that yield an id, the first gives the properties.
    /// With none, something else fills the table.
    pub etl: Vec<NodeEtl>,
    pub metadata: NodeMetadata,
}

/// Which tenants may see a type's nodes, apart from what their paths say.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct NodeMetadata {
    /// Set by `shared`, or by `settings.skip_security_filter_for_entities`.
    pub shared: bool,
    pub tenant_column: Option<String>,
}

/// A group of node types.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Domain {
    pub name: String,
    pub description: Option<String>,
    /// A lake that has none of the tables of its node types is indexed without them.
    pub optional: bool,
    pub location: Location,
}

impl NodeType {
    /// Whether a node's path says whose it is. If not, only its `tenant_column` can.
    pub fn is_placed_by_path(&self) -> bool {
        self.has_path && self.etl.iter().all(|etl| etl.source.scope == Scope::Namespaced)
    }

    /// The `tenant_column`, where that says whose a node and its edges are.
    pub fn tenant_property(&self) -> Option<&str> {
        self.metadata.tenant_column.as_deref().filter(|_| !self.is_placed_by_path())
    }

    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.name.as_str() == name)
    }

    /// The mappings of all its sources.
    pub fn mappings(&self) -> impl Iterator<Item = &EdgeMapping> {
        self.etl.iter().flat_map(|etl| &etl.mappings)
    }

    /// The same type, with each property coming from where this source finds it.
    pub fn as_read_from(&self, etl: &NodeEtl) -> Self {
        let mut node = self.clone();
        for (name, origin) in &etl.overrides {
            let named = node.properties.iter_mut().filter(|it| it.name.value == name.value);
            named.for_each(|property| property.origin = origin.clone());
        }
        node
    }

    /// The consumer that reads this source, such as `Person` or `Person+staff`.
    pub fn consumer(&self, etl: &NodeEtl) -> String {
        format!("{}{}", self.name.value, etl.suffix)
    }

    pub fn consumers(&self) -> impl Iterator<Item = String> {
        self.etl.iter().map(|etl| self.consumer(etl))
    }

    /// Whether every tenant sees a row whose `tenant_column` is NULL. The property must say
    /// `nullable: true`, so that a NULL by oversight exposes nothing.
    pub fn shares_null_tenant(&self) -> bool {
        let is_tenant =
            |it: &&Property| self.metadata.tenant_column.as_deref() == Some(it.name.as_str());
        let tenant = self.properties.iter().find(is_tenant);
        self.metadata.shared && tenant.is_some_and(|it| it.says_nullable == Some(true))
    }
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NodeEtl {
    /// Tells it from the type's other sources: empty for the first, else `+` and its table. It has no dot.
    pub suffix: String,
    pub source: Source,
    /// The properties that it finds elsewhere than they say. One that it lacks is the expression `NULL`.
    pub overrides: Vec<(Located<ColumnName>, Origin)>,
    pub joins: Vec<Join>,
    pub mappings: Vec<EdgeMapping>,
}

/// Another table, joined to the source of a node or to a join table. Properties and mappings read it as `name.column`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Join {
    pub name: Located<ColumnName>,
    /// Has its node's scope, and no `path_from`.
    pub source: Source,
    /// Pairs of equal columns: the joined table's, then the node's source's. Never empty.
    pub on: Vec<(Located<ColumnName>, Located<ColumnName>)>,
    /// Each column becomes a sorted list without repeats. Otherwise the newest current row counts.
    pub many: bool,
}

/// A foreign key of a node's source.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EdgeMapping {
    pub relationship: Located<RelationshipName>,
    pub direction: Direction,
    pub far: Endpoint,
    /// Its `where`.
    pub filter: Option<Located<Expression>>,
    /// A mapping with `as_column` becomes one for each of its relationships.
    pub selector: Option<Selector>,
}

impl EdgeMapping {
    /// All that it reads of a row.
    pub fn origins(&self) -> Vec<Origin> {
        let selector = self.selector.iter().map(|it| Origin::Column(it.column.clone()));
        let filter = self.filter.iter().cloned().map(Origin::Expression);
        self.far.origins().into_iter().chain(selector).chain(filter).collect()
    }
}

/// A row yields the edge only if this column's text is one of the values.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Selector {
    pub column: Located<ColumnName>,
    /// Sorted.
    pub values: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// The node that holds the key is the edge's source.
    Outgoing,
    Incoming,
}
