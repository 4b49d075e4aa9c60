//! `storage`, of a node or an edge table.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Names, Text};
use crate::Located;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Storage {
    pub primary_key: Option<Names>,
    pub columns: Vec<StorageColumn>,
    pub indexes: Vec<Index>,
    pub projections: Vec<Projection>,
    pub index_granularity: Option<Located<u32>>,
    pub version_only_engine: bool,
    pub partition_by: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StorageColumn {
    pub name: Text,
    #[serde(rename = "type")]
    pub data_type: Option<Text>,
    pub default: Option<Text>,
    #[serde(default)]
    pub codec: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Index {
    pub name: Text,
    pub column: Text,
    #[serde(rename = "type")]
    pub index_type: Text,
    pub granularity: Option<Located<u32>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Projection {
    #[serde(rename = "type")]
    pub kind: ProjectionKind,
    pub name: Text,
    pub order_by: Option<Names>,
    pub select: Option<Names>,
    pub group_by: Option<Names>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ProjectionKind {
    Reorder,
    Aggregate,
}
