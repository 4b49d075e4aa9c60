//! The tables of `lake.sql`, and one sequence's rows in them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    Paths,
    ProjectPaths,
    Tasks,
    Metrics,
    Mentions,
    Assignments,
    Handovers,
    Members,
    Notes,
    Spaces,
    Users,
}

use Table::*;

impl Table {
    pub const ALL: [Self; 11] = [
        Paths,
        ProjectPaths,
        Tasks,
        Metrics,
        Mentions,
        Assignments,
        Handovers,
        Members,
        Notes,
        Spaces,
        Users,
    ];

    pub fn name(self) -> String {
        if self == ProjectPaths {
            "project_paths".into()
        } else {
            format!("{self:?}").to_lowercase()
        }
    }

    /// Besides the id, the path, the version, the watermark and the deleted flag.
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Paths | ProjectPaths => &[],
            Tasks => &[
                "project_id",
                "title",
                "state",
                "author_id",
                "assignee_id",
                "watcher_ids",
                "about_type",
                "about_id",
            ],
            Metrics => &["task_id", "score"],
            Mentions => &["task_id", "user_id", "state"],
            Assignments => &["work_id", "user_id"],
            Handovers => &["task_id", "user_id"],
            Members => &["namespace_id", "user_id", "about_type", "about_id", "score"],
            Notes => &["number", "title", "author_id"],
            Spaces => &["tenant", "namespace_id", "title", "author_id"],
            Users => &["title", "user_id"],
        }
    }

    /// The one of those that is in the sorting key.
    pub fn sorted_column(self) -> Option<&'static str> {
        match self {
            Assignments => Some("work_id"),
            Spaces => Some("tenant"),
            _ => None,
        }
    }

    pub fn has_path(self) -> bool {
        !matches!(self, Spaces | Users)
    }

    pub fn gives_paths(self) -> bool {
        matches!(self, Paths | ProjectPaths)
    }

    fn sorts_by_path(self) -> bool {
        self.has_path() && !self.gives_paths() && self != Handovers
    }

    fn merges_replace(self) -> bool {
        !matches!(self, Spaces | Users)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row {
    pub id: i64,
    /// As it is stored. Empty in a table without paths.
    pub path: String,
    pub version: i64,
    pub arrived: i64,
    pub deleted: bool,
    pub cells: BTreeMap<&'static str, Value>,
}

impl Row {
    pub fn number(&self, column: &str) -> Option<i64> {
        self.cells.get(column)?.as_i64()
    }

    pub fn json(&self, table: Table) -> Value {
        let mut row = json!({ "id": self.id });
        if table.has_path() {
            row["traversal_path"] = json!(self.path);
        }
        if table != Users {
            row["version"] = json!(self.version);
            row["arrived"] = json!(self.arrived);
            row["deleted"] = json!(self.deleted);
        }
        for (column, value) in &self.cells {
            row[column] = value.clone();
        }
        row
    }
}

/// Each table's rows, in the order of their inserts.
#[derive(Debug, Default)]
pub struct Lake(BTreeMap<Table, Vec<Row>>);

impl Lake {
    pub fn rows(&self, table: Table) -> &[Row] {
        self.0.get(&table).map_or(&[], Vec::as_slice)
    }

    pub fn rows_mut(&mut self, table: Table) -> &mut Vec<Row> {
        self.0.entry(table).or_default()
    }

    /// Under one sorting key the highest version wins, and among equals the last insert.
    pub fn copies(&self, table: Table) -> Vec<&Row> {
        let mut winners: BTreeMap<_, &Row> = BTreeMap::new();
        for row in self.rows(table) {
            let path = table.sorts_by_path().then_some(&row.path);
            let sorting_key = (row.id, path, table.sorted_column().map(|it| row.number(it)));
            let winner = winners.entry(sorting_key).or_insert(row);
            if row.version >= winner.version {
                *winner = row;
            }
        }
        winners.into_values().collect()
    }

    pub fn merge(&mut self, table: Table) {
        if table.merges_replace() {
            *self.rows_mut(table) = self.copies(table).into_iter().cloned().collect();
        }
    }
}
