//! A file under `queries/`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Text;
use crate::yaml::Entries;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct QueryFile {
    pub description: Option<String>,
    #[serde(default)]
    pub params: Entries<Parameter>,
    pub sql: Text,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parameter {
    #[serde(rename = "type")]
    pub kind: Text,
    pub default: Option<Text>,
    pub description: Option<String>,
}
