//! `schema.yaml`.

use schemars::{JsonSchema, Schema};
use serde::Deserialize;

use super::{Names, Storage, Text};
use crate::{
    Located,
    yaml::{Entries, Value},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SchemaFile {
    #[serde(rename = "type")]
    _kind: Option<String>,
    #[serde(rename = "schema_version")]
    _schema_version: Option<String>,
    pub description: Option<String>,
    pub settings: Settings,
    pub domains: Entries<Domain>,
    /// Relationship name to file.
    pub edges: Entries<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Domain {
    pub description: Option<String>,
    /// A lake that has none of the tables of its node types is indexed without them.
    pub optional: bool,
    /// Node name to file.
    pub nodes: Entries<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub table_prefix: Option<Text>,
    pub default_edge_table: Option<Text>,
    pub edge_tables: Entries<EdgeTable>,
    pub default_entity_sort_key: Option<Names>,
    pub etl: EtlSettings,
    pub hierarchy: Option<Hierarchy>,
    /// Indexes only the namespaces that a lake table lists.
    pub enrolment: Option<Enrolment>,
    pub internal_column_prefix: Option<String>,
    #[serde(rename = "local_db")]
    _local_db: Option<Value>,
    #[serde(rename = "auxiliary_tables")]
    _auxiliary_tables: Option<Value>,
    pub skip_security_filter_for_entities: Vec<Text>,
    /// The codes of warnings that are accepted everywhere, such as `whole-query`.
    pub allow: Vec<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EtlSettings {
    pub preset: Option<Located<Preset>>,
    pub default_watermark: Option<Text>,
    pub default_version: Option<Text>,
    pub default_deleted: Option<Text>,
    pub default_etl_order_by: Option<Names>,
    pub zero_is_null: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(transform = add_clickpipes)]
pub(crate) enum Preset {
    Siphon,
    #[serde(alias = "clickpipes")]
    Peerdb,
    Altinity,
    Debezium,
    None,
}

/// The derive of `JsonSchema` leaves out a `#[serde(alias)]`.
fn add_clickpipes(schema: &mut Schema) {
    if let Some(names) = schema.get_mut("enum").and_then(|names| names.as_array_mut()) {
        names.push("clickpipes".into());
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hierarchy {
    pub table: Text,
    pub id: Option<Text>,
    pub path: Option<Text>,
    pub version: Option<Text>,
    pub deleted: Option<Text>,
    pub change_table: Option<Text>,
    #[serde(default)]
    pub starts_with_organization: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Enrolment {
    pub table: Text,
    /// The column that holds a namespace's id.
    pub id: Text,
    /// How long after it has left a namespace is erased, such as "30d".
    pub grace: Option<Text>,
    pub key: Option<Names>,
    pub version: Option<Text>,
    pub deleted: Option<Text>,
    #[serde(rename = "where")]
    pub filter: Option<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EdgeTable {
    pub sort_key: Option<Names>,
    pub columns: Vec<EdgeColumn>,
    pub storage: Storage,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EdgeColumn {
    pub name: Text,
    /// A property's type, or a ClickHouse type.
    #[serde(rename = "type")]
    pub kind: Text,
}
