//! A file under `edges/`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Names, Property, Text, etl};
use crate::{Located, yaml::Entries};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EdgeFile {
    pub description: Option<String>,
    /// Its name in the previous schema version, so that a migration keeps its edges.
    pub renamed_from: Vec<Text>,
    /// The codes of warnings about this file that are accepted, such as `unfilled-variant`.
    pub allow: Vec<Text>,
    pub table: Option<Text>,
    pub variants: Vec<Variant>,
    pub properties: Entries<Property>,
    pub parallel: Option<bool>,
    pub etl: Vec<Located<JoinTable>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Variant {
    pub from_node: VariantEnd,
    pub to_node: VariantEnd,
    pub description: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct VariantEnd {
    #[serde(rename = "type")]
    pub node: Text,
    /// Accepted and not used: an edge always joins on `id`.
    #[serde(rename = "id")]
    pub _id: Option<String>,
}

etl!(JoinTable {
    pub from: Located<JoinEnd>,
    pub to: Located<JoinEnd>,
    /// The column that says whose an edge is, in a table without paths.
    pub tenant_column: Option<Text>,
});

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct JoinEnd {
    pub id: Option<Names>,
    /// The reference, in place of the columns of `id`.
    pub expr: Option<Text>,
    /// The property of the node that the reference holds, in place of its id.
    pub by: Option<Text>,
    #[serde(rename = "type")]
    pub node: Option<Text>,
    pub type_column: Option<Text>,
    #[serde(default)]
    pub type_mapping: Entries<Text>,
    #[serde(default)]
    pub array: bool,
    pub array_field: Option<Text>,
    pub delimiter: Option<Text>,
    pub zero_is_null: Option<bool>,
}
