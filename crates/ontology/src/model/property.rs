//! Properties of nodes and relationships.

use std::collections::BTreeMap;

use crate::{ColumnName, Expression, Located};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Property {
    pub name: Located<ColumnName>,
    pub kind: PropertyKind,
    /// Holds a list of `kind`.
    pub list: bool,
    pub nullable: bool,
    pub origin: Origin,
    /// An enum's labels by number.
    pub labels: BTreeMap<i64, String>,
    pub description: Option<String>,
    pub admin_only: bool,
    pub metadata: crate::PropertyMetadata,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PropertyKind {
    String,
    Int64,
    Float64,
    Boolean,
    Date,
    Timestamp,
    Uuid,
    Enum,
    Decimal,
}

impl PropertyKind {
    /// The ClickHouse type of one value.
    pub fn data_type(self) -> &'static str {
        match self {
            Self::String | Self::Enum => "String",
            Self::Int64 => "Int64",
            Self::Float64 => "Float64",
            Self::Boolean => "Bool",
            Self::Date => "Date32",
            Self::Timestamp => "DateTime64(6, 'UTC')",
            Self::Uuid => "UUID",
            Self::Decimal => "Decimal(38, 10)",
        }
    }
}

/// Where a property's value comes from.
#[derive(Debug, Clone)]
pub enum Origin {
    Column(Located<ColumnName>),
    /// Two or more columns. Only `id` can have them.
    CompositeKey(Vec<Located<ColumnName>>),
    Expression(Located<Expression>),
    /// Served by something else, and not stored.
    Virtual,
}
