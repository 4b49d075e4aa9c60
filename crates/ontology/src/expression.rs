//! An author's SQL expression. It is inspected, but never reprinted.

use crate::ColumnName;

/// One ClickHouse expression, without comments or a trailing semicolon, so that it is safe
/// between parentheses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expression {
    text: String,
    columns: Option<Vec<ColumnReference>>,
}

/// A column that an expression reads: `name`, or `qualifier.name`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnReference {
    pub qualifier: Option<String>,
    pub name: ColumnName,
}

impl Expression {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The columns that it reads, without lambda parameters and those of subqueries. `None` when
    /// only the server can read the expression.
    pub fn columns(&self) -> Option<&[ColumnReference]> {
        self.columns.as_deref()
    }
}
