//! What an author writes for readers and other tools. None of it changes the graph.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::yaml::Value;

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct OntologyMetadata {
    /// `type` in `schema.yaml`.
    pub kind: Option<String>,
    /// `schema_version` in `schema.yaml`: a label, unrelated to the `SCHEMA_VERSION` file.
    pub schema_version: Option<String>,
    pub domains: Vec<Domain>,
    pub local_db: Option<Value>,
    pub auxiliary_tables: Option<Value>,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Domain {
    pub name: String,
    pub description: Option<String>,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct NodeMetadata {
    pub label: Option<String>,
    pub default_columns: Vec<String>,
    pub style: Option<Style>,
    pub redaction: Option<Redaction>,
    /// Set by `shared`, or by `settings.skip_security_filter_for_entities`.
    pub shared: bool,
    pub tenant_column: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Style {
    pub size: Option<f64>,
    pub color: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Redaction {
    pub resource_type: Option<String>,
    pub id_column: Option<String>,
    pub ability: Option<String>,
    pub required_role: Option<String>,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct PropertyMetadata {
    pub filterable: Option<bool>,
    pub like_allowed: Option<bool>,
    pub enum_type: Option<EnumType>,
    /// What serves a virtual property.
    pub served_by: Option<VirtualService>,
}

/// A hint only: the column's real type decides whether its values are mapped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(transform = crate::json_schema::alias("integer"))]
pub enum EnumType {
    #[serde(alias = "integer")]
    Int,
    String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct VirtualService {
    pub service: Option<String>,
    pub lookup: Option<String>,
    #[serde(default)]
    pub disabled: bool,
    #[serde(default)]
    pub depends_on: Vec<String>,
}
