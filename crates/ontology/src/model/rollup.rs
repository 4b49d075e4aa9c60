//! Continuous aggregates over a node type.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{ColumnName, Expression, Location, NodeName, PropertyKind, Scale, TableName};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Rollup {
    /// Its file's stem.
    pub name: String,
    pub description: Option<String>,
    /// The name of the view with the finished measures.
    pub table: TableName,
    /// The name of the view with their aggregate states.
    pub states: TableName,
    pub node: NodeName,
    /// A property that holds a date or a timestamp. A node without a value is in no bucket.
    pub time: ColumnName,
    pub bucket: Bucket,
    pub filter: Option<Expression>,
    /// Properties. The path is part of the group too, where the node type has one.
    pub group_by: Vec<ColumnName>,
    pub measures: Vec<Measure>,
}

/// In UTC. A week starts on Monday.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Bucket {
    Hour,
    Day,
    Week,
    Month,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Measure {
    pub name: ColumnName,
    pub description: Option<String>,
    pub aggregate: Aggregate,
    /// Reads the node's properties.
    pub value: Expression,
    /// The type of the finished number.
    pub kind: PropertyKind,
    pub scale: Scale,
    pub location: Location,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aggregate {
    Count,
    Sum,
    Min,
    Max,
    Avg,
    Uniq,
    /// At this level, from 0 to 1.
    Quantile(f64),
}

impl Rollup {
    /// The view's column for the start of a bucket.
    pub const BUCKET: &str = "bucket";

    /// Whether it names this property.
    pub fn reads(&self, property: &ColumnName) -> bool {
        let values = self.measures.iter().map(|measure| &measure.value);
        let may_read = |expression: &Expression| expression.may_read(property.as_str());
        self.time == *property
            || self.group_by.contains(property)
            || values.chain(&self.filter).any(may_read)
    }

    /// Whether its numbers provably depend on nothing but its nodes, and on none of these properties.
    pub fn reads_only_its_nodes_without(&self, properties: &BTreeSet<String>) -> bool {
        let mut columns = self.group_by.iter().chain([&self.time]);
        let mut expressions =
            self.measures.iter().map(|measure| &measure.value).chain(&self.filter);
        !columns.any(|it| properties.contains(it.as_str()))
            && expressions.all(|it| it.reads_only_its_row_without(properties))
    }
}

impl Bucket {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Hour => "hour",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }
}

/// As an author would say it, such as `avg(seconds)`.
impl std::fmt::Display for Measure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let function = format!("{:?}", self.aggregate).to_lowercase();
        write!(formatter, "{function}({})", self.value.text())
    }
}
