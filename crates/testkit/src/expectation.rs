//! An `expect` step, as it is written.

use std::fmt;

use ontograph_indexer::Tenant;
use ontograph_ontology::{Located, yaml::Entries};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};

use crate::json::Row;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expectation {
    /// Who reads all the rest. A blank one is refused, since it would read as the owner.
    #[serde(deserialize_with = "tenant")]
    pub tenant: Option<Tenant>,
    pub nodes: Entries<Rows>,
    pub edges: Entries<Rows>,
    pub rollups: Entries<Rows>,
    pub queries: Vec<Question>,
    /// The properties that the tenant may not read, by node type or relationship.
    pub hidden: Entries<Vec<Located<String>>>,
}

/// A query, and the answer that it must give.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    /// The name of one of the ontology's queries.
    pub ask: Located<String>,
    #[serde(default)]
    pub params: Entries<String>,
    /// By default, whether the query orders its rows.
    pub ordered: Option<bool>,
    pub rows: Rows,
}

#[derive(Debug)]
pub(crate) enum Rows {
    Listed(Vec<Row>),
    Counted(u64),
}

impl Expectation {
    pub fn is_empty(&self) -> bool {
        [&self.nodes, &self.edges, &self.rollups].iter().all(|it| it.is_empty())
            && self.queries.is_empty()
            && self.hidden.iter().all(|(_, properties)| properties.is_empty())
    }
}

impl Rows {
    pub fn count(&self) -> u64 {
        match self {
            Self::Listed(rows) => rows.len() as u64,
            Self::Counted(count) => *count,
        }
    }
}

fn tenant<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Tenant>, D::Error> {
    String::deserialize(deserializer)?.parse().map(Some).map_err(de::Error::custom)
}

/// Not `untagged`, which would lose the positions.
impl<'de> Deserialize<'de> for Rows {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RowsVisitor)
    }
}

struct RowsVisitor;

impl<'de> Visitor<'de> for RowsVisitor {
    type Value = Rows;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of rows, or their number")
    }

    fn visit_u64<E: de::Error>(self, count: u64) -> Result<Rows, E> {
        Ok(Rows::Counted(count))
    }

    fn visit_i128<E: de::Error>(self, _: i128) -> Result<Rows, E> {
        Err(E::invalid_value(Unexpected::Other("so large a number"), &self))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Rows, E> {
        Ok(Rows::Listed(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, rows: A) -> Result<Rows, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(rows)).map(Rows::Listed)
    }

    fn visit_map<A: MapAccess<'de>>(self, row: A) -> Result<Rows, A::Error> {
        Row::deserialize(MapAccessDeserializer::new(row)).map(|row| Rows::Listed(vec![row]))
    }
}
