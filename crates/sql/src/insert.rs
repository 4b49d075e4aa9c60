//! `INSERT … SELECT`.

use std::fmt::{self, Display};

use crate::expression::nested;
use crate::print::wrapped;
use crate::query::{Query, Select};
use crate::quote::{TableRef, name};

#[derive(Debug, Clone)]
#[must_use]
pub struct Insert {
    table: TableRef,
    columns: Vec<String>,
    query: Query,
    lake_use: LakeUse,
}

/// What a statement does with the lake's tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LakeUse {
    None,
    Reads,
    Writes,
}

impl Insert {
    /// `columns` are plain names, in the order of the query's items.
    pub fn new(
        table: &TableRef,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
        query: impl Into<Query>,
    ) -> Self {
        let columns = columns.into_iter().map(name).collect();
        Self { table: table.clone(), columns, query: query.into(), lake_use: LakeUse::None }
    }

    /// The query's items fill all the table's columns, in their order.
    pub fn by_position(table: &TableRef, query: Select) -> Self {
        Self::new(table, [""; 0], query)
    }

    pub fn reading_lake(self) -> Self {
        Self { lake_use: LakeUse::Reads, ..self }
    }

    pub fn writing_lake(self) -> Self {
        Self { lake_use: LakeUse::Writes, ..self }
    }

    pub fn lake_use(&self) -> LakeUse {
        self.lake_use
    }

    /// The same statement, but it fails once the empty table `lease` has been dropped. One that
    /// reads the lake also fails under a filter on tables: what that hides would count as read.
    pub fn fenced(&self, lease: &TableRef) -> Self {
        let guard = match self.lake_use {
            LakeUse::None => "count()",
            LakeUse::Reads | LakeUse::Writes => {
                "count() + throwIf(toString(getSetting('additional_table_filters')) != '{}', \
                 '`additional_table_filters` hides rows of the lake from this statement')"
            }
        };
        let is_held = format!("{} = 0", nested(Select::from(lease).item(guard)));
        let query = Select::from(self.query.clone()).item("*").filter(is_held).into();
        Self { table: self.table.clone(), columns: self.columns.clone(), query, ..*self }
    }
}

impl Display for Insert {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (table, columns, query) = (&self.table, wrapped(&self.columns), &self.query);
        match columns.strip_prefix(' ') {
            Some("") => write!(formatter, "INSERT INTO {table} {query}"),
            Some(line) => write!(formatter, "INSERT INTO {table} ({line})\n{query}"),
            None => write!(formatter, "INSERT INTO {table} ({columns}\n)\n{query}"),
        }
    }
}
