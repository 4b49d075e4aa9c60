//! A typed value that is computed from a lake row.

use ontograph_ontology::Located;

use crate::lake::DataType;
use crate::problem::{Cause, Problem, WrongType};

/// A column or an expression.
#[derive(Debug, Clone)]
pub(crate) struct Value {
    pub sql: String,
    pub data_type: DataType,
    pub table: String,
    /// As the author wrote it.
    pub written: Located<String>,
    /// For a join's column whose type has no NULL: whether the join has found a row.
    pub present: Option<String>,
}

impl Value {
    pub fn new(sql: String, data_type: DataType, table: &str, written: Located<String>) -> Self {
        Self { sql, data_type, table: table.to_owned(), written, present: None }
    }

    /// Something computed from this value, which errors still blame on it.
    pub fn derive(&self, sql: impl Into<String>, data_type: DataType) -> Self {
        Self { sql: sql.into(), data_type, present: None, ..self.clone() }
    }

    pub fn wrong_type(&self, needed: impl Into<String>, fix: &'static str) -> Problem {
        Cause::WrongType(Box::new(WrongType {
            table: self.table.clone(),
            value: self.written.value.clone(),
            found: self.data_type.to_string(),
            needed: needed.into(),
            fix,
        }))
        .at(&self.written.location)
    }
}
