//! Properties of nodes and relationships.

use std::collections::BTreeMap;

use crate::{ColumnName, DateFormat, Expression, Located, Location};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Property {
    pub name: Located<ColumnName>,
    pub kind: PropertyKind,
    /// Holds a list of `kind`.
    pub list: bool,
    /// Its column can hold NULL.
    pub nullable: bool,
    /// Its `nullable` as written.
    pub says_nullable: Option<bool>,
    pub scale: Scale,
    pub format: Option<DateFormat>,
    pub origin: Origin,
    /// An enum's labels by number.
    pub labels: BTreeMap<i64, String>,
    pub description: Option<String>,
    pub admin_only: bool,
    /// Its earlier names, the latest first.
    pub renamed_from: Vec<Located<String>>,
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
    /// A document, stored as its text.
    Json,
}

/// The digits after a decimal's point.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scale(pub u8);

impl Property {
    /// The ClickHouse type of one value.
    pub fn data_type(&self) -> String {
        self.kind.data_type(self.scale)
    }
}

impl Scale {
    pub const DEFAULT: Self = Self(10);
    pub const GREATEST: Self = Self(38);

    /// All of the decimal's digits. It has at least 20 before the point, as a 64-bit integer needs.
    pub fn precision(self) -> u8 {
        if self.0 <= 18 { 38 } else { self.0 + 28 }
    }
}

impl PropertyKind {
    /// Its name in YAML. Some kinds have other spellings too.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Int64 => "int64",
            Self::Float64 => "float64",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::Uuid => "uuid",
            Self::Enum => "enum",
            Self::Decimal => "decimal",
            Self::Json => "json",
        }
    }

    /// The ClickHouse type of one value.
    pub fn data_type(self, scale: Scale) -> String {
        String::from(match self {
            Self::String | Self::Enum | Self::Json => "String",
            Self::Int64 => "Int64",
            Self::Float64 => "Float64",
            Self::Boolean => "Bool",
            Self::Date => "Date32",
            Self::Timestamp => "DateTime64(6, 'UTC')",
            Self::Uuid => "UUID",
            Self::Decimal => return format!("Decimal({}, {})", scale.precision(), scale.0),
        })
    }
}

/// Where a property's value comes from.
#[derive(Debug, Clone)]
pub enum Origin {
    Column(Located<ColumnName>),
    /// Two or more columns. Only `id` and references can have them.
    CompositeKey(Vec<Located<ColumnName>>),
    Expression(Located<Expression>),
    /// Served by something else, and not stored.
    Virtual,
}

impl Origin {
    /// None for an expression.
    pub fn columns(&self) -> &[Located<ColumnName>] {
        match self {
            Self::Column(column) => std::slice::from_ref(column),
            Self::CompositeKey(columns) => columns,
            Self::Expression(_) | Self::Virtual => &[],
        }
    }

    /// How many values it gives.
    pub fn width(&self) -> usize {
        self.columns().len().max(1)
    }

    pub fn location(&self) -> Option<&Location> {
        match self {
            Self::Expression(expression) => Some(&expression.location),
            _ => self.columns().first().map(|column| &column.location),
        }
    }

    /// `None` if there is no column.
    pub(crate) fn of_columns(mut columns: Vec<Located<ColumnName>>) -> Option<Self> {
        match columns.len() {
            0 | 1 => columns.pop().map(Self::Column),
            _ => Some(Self::CompositeKey(columns)),
        }
    }
}
