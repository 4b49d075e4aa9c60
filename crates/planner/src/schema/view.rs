//! A view, and the rows that it reads.

use std::collections::BTreeSet;
use std::fmt;

use ontograph_ontology::TableName;
use sql::{Command, Query, Relation, Select, TableRef};

use super::{Column, Table, detours};
use crate::names::layout::Layout;
use crate::names::mark;

#[derive(Debug, Clone)]
pub struct View {
    pub(crate) database: String,
    pub name: TableName,
    pub query: Query,
    /// Follows the mark in its comment.
    pub note: String,
    /// It reads with its owner's rights, so that readers need no grant on its table.
    pub is_open: bool,
}

impl View {
    pub(crate) fn new(database: &str, name: &TableName, query: Select) -> Self {
        let (database, name, query) = (database.into(), name.clone(), query.into());
        Self { database, name, query, note: String::new(), is_open: false }
    }

    /// Creates it under `name`, which need not be its own.
    pub(crate) fn create(&self, name: &str) -> Command {
        Command::CreateView {
            view: sql::table(&self.database, name),
            query: self.query.clone(),
            comment: mark::comment(self.name.as_str(), &self.note),
            reads_as_definer: self.is_open,
        }
    }
}

/// Its `CREATE` statement on a single server.
impl fmt::Display for View {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.create(self.name.as_str()).fmt(formatter)
    }
}

/// Where a version's views find their rows.
pub(super) struct LiveRows<'a> {
    /// Of the build in the version's tables.
    pub layout: &'a Layout,
    pub tables: &'a [(TableName, Table)],
    /// The tables that have [detours], by their views.
    pub detoured: &'a BTreeSet<String>,
    /// Each table is replaced by one that has its columns and no rows, and need not exist.
    pub empty: Option<Nulls>,
}

/// Whether the columns of a table without rows can hold NULL, where the real ones can.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    Allowed,
    /// The server reads a constant that is compared with such a column even without a row.
    Removed,
}

impl LiveRows<'_> {
    /// The live rows of the table of `view`, as `_og_rows`.
    pub fn of(&self, view: &TableName) -> Select {
        match self.tables.iter().find(|(name, _)| name == view) {
            Some((_, table)) if self.empty.is_some() || self.detoured.contains(view.as_str()) => {
                self.stored_in(view, table)
            }
            _ => live(self.layout.qualify(self.layout.published(view))),
        }
    }

    /// The same for another table that has the same paths and detours.
    pub fn stored_in(&self, view: &TableName, table: &Table) -> Select {
        if let Some(nulls) = self.empty {
            return no_rows(table, nulls);
        }
        if !self.detoured.contains(view.as_str()) {
            return live(table.qualified());
        }
        Select::from(Relation::from(detours::rows(view, table, self.layout)).aliased("_og_rows"))
    }

    pub fn view(&self, name: &TableName, query: Select) -> View {
        View::new(&self.layout.database, name, query)
    }
}

fn live(table: TableRef) -> Select {
    Select::from(Relation::merged(table).aliased("_og_rows")).filter("NOT _deleted")
}

fn no_rows(table: &Table, nulls: Nulls) -> Select {
    let column = |it: &Column| {
        let inner = it.data_type.strip_prefix("Nullable(").and_then(|it| it.strip_suffix(')'));
        let data_type = inner.filter(|_| nulls == Nulls::Removed).unwrap_or(&it.data_type);
        format!("{} {data_type}", sql::name(&it.name))
    };
    let structure = sql::text(sql::list(table.columns.iter().map(column)));
    Select::from(sql::function("null", [structure]).aliased("_og_rows"))
}
