//! A file under `nodes/`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Names, Override, Storage, Text};
use crate::{
    Located,
    yaml::{Entries, Value},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NodeFile {
    pub node_type: Text,
    pub destination_table: Option<Text>,
    #[serde(default)]
    pub properties: Entries<Property>,
    /// Where the rows come from: one source, or several of which the first wins.
    #[serde(default)]
    pub etl: Vec<NodeEtl>,
    pub sort_key: Option<Names>,
    #[serde(default)]
    pub storage: Storage,
    #[serde(default)]
    pub shared: bool,
    pub tenant_column: Option<Text>,
    pub domain: Option<String>,
    pub description: Option<String>,
    /// Its name in the previous schema version, so that a migration keeps its rows.
    #[serde(default)]
    pub renamed_from: Vec<Text>,
    /// The codes of warnings about this file that are accepted, such as `whole-query`.
    #[serde(default)]
    pub allow: Vec<Text>,
    #[serde(rename = "label")]
    _label: Option<String>,
    #[serde(rename = "default_columns", default)]
    _default_columns: Vec<String>,
    #[serde(rename = "style")]
    _style: Option<Entries<Value>>,
    #[serde(rename = "redaction")]
    _redaction: Option<Entries<Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Property {
    #[serde(rename = "type")]
    pub kind: Text,
    pub source: Option<Names>,
    pub expr: Option<Text>,
    pub nullable: Option<bool>,
    pub scale: Option<Located<u32>>,
    /// How a `date` or a `timestamp` is written as text, such as "%d/%m/%Y".
    pub format: Option<Text>,
    #[serde(default)]
    pub values: Entries<String, i64>,
    #[serde(rename = "enum_type")]
    _enum_type: Option<String>,
    #[serde(rename = "virtual")]
    pub served_by: Option<Entries<Value>>,
    pub description: Option<String>,
    #[serde(rename = "filterable")]
    _filterable: Option<bool>,
    #[serde(rename = "like_allowed")]
    _like_allowed: Option<bool>,
    #[serde(default)]
    pub admin_only: bool,
    /// Its name in the previous schema version, so that a migration keeps its values.
    #[serde(default)]
    pub renamed_from: Vec<Text>,
}

/// Declares an `etl` map with the keys that every source has. `#[serde(flatten)]` would lose
/// positions and let unknown keys through.
macro_rules! etl {
    ($name:ident { $($own:tt)* }) => {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            #[serde(rename = "type")]
            pub kind: Option<$crate::Located<$crate::raw::EtlKind>>,
            pub source: Option<Names>,
            #[serde(default)]
            pub optional: bool,
            pub optional_columns: Option<Names>,
            pub scope: Option<$crate::raw::Scope>,
            pub order_by: Option<Names>,
            pub key: Option<Names>,
            pub watermark: Option<Text>,
            pub version: Option<Text>,
            pub deleted: Option<Text>,
            #[serde(rename = "where")]
            pub filter: Option<Text>,
            pub path_from: Option<$crate::Located<$crate::raw::PathFrom>>,
            #[serde(default)]
            pub joins: Entries<Located<$crate::raw::Join>>,
            pub select: Option<Text>,
            pub traversal_path_filter: Option<Text>,
            $($own)*
        }

        impl $name {
            /// `from` is the text that follows FROM.
            pub fn query<'a>(&'a self, from: Option<&'a Text>) -> $crate::raw::Query<'a> {
                $crate::raw::Query {
                    kind: self.kind.as_ref(),
                    select: self.select.as_ref(),
                    from,
                    path_filter: self.traversal_path_filter.as_ref(),
                    filter: self.filter.as_ref(),
                    joins: &self.joins,
                }
            }

            pub fn source(&self) -> $crate::raw::Source<'_> {
                $crate::raw::Source {
                    tables: self.source.as_ref(),
                    optional: self.optional,
                    optional_columns: self.optional_columns.as_ref(),
                    scope: self.scope,
                    order_by: self.order_by.as_ref(),
                    key: self.key.as_ref(),
                    watermark: self.watermark.as_ref(),
                    version: self.version.as_ref(),
                    deleted: self.deleted.as_ref(),
                    filter: self.filter.as_ref(),
                    path_from: self.path_from.as_ref(),
                }
            }
        }
    };
}
pub(crate) use etl;

etl!(NodeEtlKeys {
    #[serde(default)]
    pub edges: Entries<Vec<Located<Mapping>>>,
    pub from: Option<Text>,
    /// Where this source finds a property: a column, an `expr`, or `null` for nowhere.
    #[serde(default)]
    pub properties: Entries<Option<Located<Override>>>,
});

pub(crate) type NodeEtl = Located<NodeEtlKeys>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Join {
    pub source: Option<Names>,
    #[serde(default)]
    pub on: Entries<Text>,
    #[serde(default)]
    pub many: bool,
    #[serde(default)]
    pub optional: bool,
    pub optional_columns: Option<Names>,
    pub order_by: Option<Names>,
    pub key: Option<Names>,
    pub watermark: Option<Text>,
    pub version: Option<Text>,
    pub deleted: Option<Text>,
    #[serde(rename = "where")]
    pub filter: Option<Text>,
}

impl Join {
    pub fn source(&self, scope: Scope) -> Source<'_> {
        Source {
            tables: self.source.as_ref(),
            optional: self.optional,
            optional_columns: self.optional_columns.as_ref(),
            scope: Some(scope),
            order_by: self.order_by.as_ref(),
            key: self.key.as_ref(),
            watermark: self.watermark.as_ref(),
            version: self.version.as_ref(),
            deleted: self.deleted.as_ref(),
            filter: self.filter.as_ref(),
            path_from: None,
        }
    }
}

/// The keys that a node's `etl` shares with its joins and with an edge's `etl`.
pub(crate) struct Source<'a> {
    pub tables: Option<&'a Names>,
    pub optional: bool,
    pub optional_columns: Option<&'a Names>,
    pub scope: Option<Scope>,
    pub order_by: Option<&'a Names>,
    pub key: Option<&'a Names>,
    pub watermark: Option<&'a Text>,
    pub version: Option<&'a Text>,
    pub deleted: Option<&'a Text>,
    pub filter: Option<&'a Text>,
    pub path_from: Option<&'a Located<PathFrom>>,
}

/// The keys of an `etl` that a query reads, or that it rules out.
pub(crate) struct Query<'a> {
    pub kind: Option<&'a Located<EtlKind>>,
    pub select: Option<&'a Text>,
    pub from: Option<&'a Text>,
    pub path_filter: Option<&'a Text>,
    pub filter: Option<&'a Text>,
    pub joins: &'a Entries<Located<Join>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum EtlKind {
    Table,
    Query,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    Namespaced,
    Global,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PathFrom {
    pub column: Option<Text>,
    pub expr: Option<Text>,
    pub table: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mapping {
    #[serde(rename = "as")]
    pub relationship: Option<Text>,
    /// Used instead of `as`: the column that says which relationship a row yields.
    pub as_column: Option<Text>,
    /// The relationship for each value of `as_column`. Any other value yields no edge.
    #[serde(default)]
    pub as_mapping: Entries<Text>,
    /// The reference, in place of a column. The mapping's name is then only a label.
    pub expr: Option<Text>,
    /// The edge exists only for the rows that pass. The node is not affected.
    #[serde(rename = "where")]
    pub filter: Option<Text>,
    /// The property of the other node that the reference holds, in place of its id.
    pub by: Option<Text>,
    pub to: Option<Text>,
    pub to_column: Option<Text>,
    #[serde(default)]
    pub type_mapping: Entries<Text>,
    pub direction: Option<Direction>,
    #[serde(default)]
    pub array: bool,
    pub array_field: Option<Text>,
    pub delimiter: Option<Text>,
    pub columns: Option<Names>,
    pub zero_is_null: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Direction {
    Outgoing,
    Incoming,
}
