//! Node types, and the edges that their rows yield.

use crate::{
    ColumnName, Endpoint, Located, NodeName, Property, RelationshipName, Scope, Source, Storage,
    TableName,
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
    /// `None` when something else fills the table.
    pub etl: Option<NodeEtl>,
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

/// A group of node types, for the documentation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Domain {
    pub name: String,
    pub description: Option<String>,
}

impl NodeType {
    /// Whether a node's path says whose it is. If not, only its `tenant_column` can.
    pub fn is_placed_by_path(&self) -> bool {
        self.has_path && self.etl.as_ref().is_none_or(|etl| etl.source.scope == Scope::Namespaced)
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
    pub source: Source,
    pub joins: Vec<Join>,
    pub mappings: Vec<EdgeMapping>,
}

/// Another table, joined to a node's source. Properties and mappings read it as `name.column`.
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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// The node that holds the key is the edge's source.
    Outgoing,
    Incoming,
}
