//! A file under `rollups/`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Text;
use crate::{Bucket, Located, yaml::Entries};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RollupFile {
    pub description: Option<String>,
    pub node: Text,
    pub time: Text,
    pub bucket: Bucket,
    #[serde(rename = "where")]
    pub filter: Option<Text>,
    #[serde(default)]
    pub group_by: Vec<Text>,
    pub measures: Located<Entries<Measure>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Measure {
    pub description: Option<String>,
    pub count: Option<Text>,
    pub sum: Option<Text>,
    pub min: Option<Text>,
    pub max: Option<Text>,
    pub avg: Option<Text>,
    pub uniq: Option<Text>,
    pub quantile: Option<Text>,
    pub level: Option<Located<f64>>,
    #[serde(rename = "type")]
    pub kind: Option<Text>,
    pub scale: Option<Located<u32>>,
}
