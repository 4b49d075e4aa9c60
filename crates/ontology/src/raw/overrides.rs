//! An entry of a source's `properties`.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Names, Text};

#[derive(JsonSchema)]
#[serde(untagged)]
pub(crate) enum Override {
    Column(String),
    Columns(Vec<Text>),
    Keys(OverrideKeys),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OverrideKeys {
    pub source: Option<Names>,
    pub expr: Option<Text>,
}

/// Deriving this would lose the positions inside the map.
impl<'de> Deserialize<'de> for Override {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ColumnOrKeys)
    }
}

struct ColumnOrKeys;

impl<'de> Visitor<'de> for ColumnOrKeys {
    type Value = Override;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a column's name, a list of them, `{ expr: … }` or `null`")
    }

    fn visit_str<E: de::Error>(self, column: &str) -> Result<Override, E> {
        Ok(Override::Column(column.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, columns: A) -> Result<Override, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(columns)).map(Override::Columns)
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Override, A::Error> {
        OverrideKeys::deserialize(MapAccessDeserializer::new(keys)).map(Override::Keys)
    }
}
