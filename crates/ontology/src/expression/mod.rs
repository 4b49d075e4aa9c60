//! An author's SQL expression. It is inspected, but never reprinted.

mod columns;
pub(crate) mod fragment;
mod reach;
pub(crate) mod tables;

use crate::ColumnName;
use fragment::{Flaw, Fragment};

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
    pub(crate) fn parse(text: &str) -> Result<Self, Flaw> {
        let fragment = Fragment::scan(text)?.single()?;
        Ok(Self { columns: columns::read_by(&fragment), text: fragment.text })
    }

    /// Just a column, whose name needs no quotes.
    pub(crate) fn column(name: &'static str) -> Self {
        let column = ColumnReference { qualifier: None, name: ColumnName::new(name) };
        Self { text: name.to_owned(), columns: Some(vec![column]) }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The columns that it reads, without lambda parameters and those of subqueries. `None` when
    /// only the server can read the expression.
    pub fn columns(&self) -> Option<&[ColumnReference]> {
        self.columns.as_deref()
    }
}
