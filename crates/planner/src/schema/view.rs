//! A view's definition, and its `CREATE` statement.

use std::collections::BTreeSet;
use std::fmt;

use ontograph_ontology::TableName;

use super::Table;
use crate::emit::detours;
use crate::names::layout::Layout;
use crate::names::mark;

/// Follows a view's name once readers need no grant on its table.
pub(crate) const OWNERS_RIGHTS: &str = "DEFINER = CURRENT_USER SQL SECURITY DEFINER";

#[derive(Debug, Clone)]
pub struct View {
    pub(crate) database: String,
    pub name: TableName,
    pub query: String,
    /// Follows the mark in its comment.
    pub note: String,
    /// It reads with its owner's rights. See [`crate::emit::access::Access`].
    pub is_open: bool,
}

impl View {
    pub(crate) fn new(database: &str, name: &TableName, query: impl ToString) -> Self {
        let (database, name, query) = (database.into(), name.clone(), query.to_string());
        Self { database, name, query, note: String::new(), is_open: false }
    }

    /// What follows its name in a `CREATE` statement.
    pub(crate) fn definition(&self) -> String {
        // A caller's filter on the table would be run with the owner's rights, subqueries and all.
        let (rights, settings) = match self.is_open {
            true => (format!(" {OWNERS_RIGHTS}"), "\nSETTINGS additional_table_filters = {}"),
            false => (String::new(), ""),
        };
        let comment = sql::text(mark::comment(self.name.as_str(), &self.note));
        format!(
            "{rights} AS {}\nCOMMENT {comment}",
            sql::nested(format!("{}{settings}", self.query))
        )
    }
}

/// Its `CREATE` statement on a single server.
impl fmt::Display for View {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = sql::table(&self.database, &self.name);
        write!(formatter, "CREATE VIEW IF NOT EXISTS {name}{}", self.definition())
    }
}

/// Where a version's views find their rows.
pub(crate) struct Rows<'a> {
    /// Of the build in the version's tables.
    pub layout: &'a Layout,
    pub tables: &'a [(TableName, Table)],
    /// The tables that have [detours](crate::emit::detours::Detours), by their views.
    pub detoured: &'a BTreeSet<String>,
}

impl Rows<'_> {
    /// The live rows of the table of `view`, as `_og_rows`.
    pub fn of(&self, view: &TableName) -> sql::Select {
        match self.tables.iter().find(|(name, _)| name == view) {
            Some((_, table)) if self.detoured.contains(view.as_str()) => {
                self.stored_in(view, table)
            }
            _ => live(&self.layout.qualify(self.layout.published(view))),
        }
    }

    /// The same for another table with the paths and the detours of that one.
    pub fn stored_in(&self, view: &TableName, table: &Table) -> sql::Select {
        match self.detoured.contains(view.as_str()) {
            true => sql::Select::from(format!(
                "{} AS _og_rows",
                detours::rows(view, table, self.layout)
            )),
            false => live(&table.qualified()),
        }
    }

    pub fn view(&self, name: &TableName, query: &sql::Select) -> View {
        View::new(&self.layout.database, name, query)
    }
}

fn live(table: &str) -> sql::Select {
    sql::Select::from(format!("{table} AS _og_rows FINAL")).filter("NOT _deleted")
}
