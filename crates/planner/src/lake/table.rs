//! A lake table: what its engine does to its rows, and which tables store the rows that it only shows.

use std::collections::{BTreeMap, BTreeSet};

use sql::TableRef;

use super::Columns;

/// What merges do to a table's rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Merging {
    /// A `MergeTree` keeps them all.
    Keeps,
    /// A `ReplacingMergeTree` keeps the newest under each sorting key.
    Replaces,
    /// The other `MergeTree`s make new rows out of several.
    Combines,
    /// A view, a `Distributed` table or any other engine that shows no parts.
    Unknown,
}

/// A *front* stores no rows, and shows those of other tables as they are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Front {
    /// A materialized view, or an `Alias` table.
    Alias,
    Merge,
    Distributed,
    /// With its destination.
    Buffer(TableRef),
}

impl Front {
    pub fn buffer(database: &str, table: &str) -> Self {
        Self::Buffer(sql::table(database, table))
    }
}

/// What stores the rows of a view or a [`Front`].
#[derive(Debug, Clone, Default)]
pub enum Behind {
    /// Nobody has looked. A plan that needs to know lists the table in its `fronts`.
    #[default]
    Unasked,
    /// A query, or tables that cannot be seen.
    Unknown,
    /// Tables of one engine and sorting key, behind these fronts, the outermost first.
    Alike(Box<LakeTable>, Vec<Front>),
    /// Looking failed with this error.
    Unreachable(String),
}

/// Why we cannot tell which of a front's rows are copies of one another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Ambiguity {
    /// `deletes`: one of their engines has a column that marks tombstones.
    #[error(
        "differ in their engine or sorting key, so nothing says which rows are copies of one another; \
         give the columns that identify a row as `key`, and {}",
        marks(*.deletes)
    )]
    Unlike { deletes: bool },
    #[error(
        "may keep several versions of a row, and it does not show what tells them apart; \
         name the table that keeps the rows, or give {}",
        marks(*.deletes)
    )]
    Hidden { deletes: bool },
    #[error(
        "may keep several versions of a row, and it does not show what tells them apart; \
         name the table that keeps the rows, or give a `version` or a `key`"
    )]
    Relayed,
    #[error(
        "collapse or combine their rows, which cannot be followed through it; \
         name the table that keeps the rows, or a view that reads each with FINAL"
    )]
    Uncombined,
    #[error(
        "each combine only their own rows, so a sum may be in pieces; name a view that combines them, \
         or if no row is in two of them, give its columns as `key`"
    )]
    Scattered,
}

fn marks(deletes: bool) -> &'static str {
    if deletes { "a `version` and a `deleted`" } else { "a `version`" }
}

#[derive(Debug, Clone, Default)]
pub struct LakeTable {
    pub columns: Columns,
    /// As in `system.tables`.
    pub engine_full: String,
    /// As in `system.tables`.
    pub sorting_key: String,
    /// The tables that its materialized views write to. One outside the lake has its database's name.
    pub fills: Vec<String>,
    /// The expression of each `ALIAS` column.
    pub aliases: BTreeMap<String, String>,
    /// The columns whose default reads a dictionary or a `Join` table. A part that is older than such a
    /// column computes it on each read.
    pub looked_up: BTreeSet<String>,
    pub ambiguity: Option<Ambiguity>,
    pub behind: Behind,
    /// It stands for a table in PostgreSQL, so all its columns are the application's.
    pub is_postgres: bool,
}

impl LakeTable {
    pub fn engine(&self) -> String {
        // Some servers print `Null` between backticks, since it is a keyword.
        sql::unquote(self.engine_full.split(['(', ' ']).next().unwrap_or_default())
    }

    /// As the server prints them: a string with its quotes.
    pub fn engine_arguments(&self) -> Vec<&str> {
        let call = self.engine_full.split_once('(').filter(|(name, _)| !name.contains(' '));
        call.map(|(_, rest)| sql::split_list(rest)).unwrap_or_default()
    }

    pub fn unquoted_arguments(&self) -> Vec<String> {
        self.engine_arguments().into_iter().map(sql::unquote).collect()
    }

    /// The table whose engine and sorting key govern its rows: itself, or one behind it.
    pub fn storing_table(&self) -> &Self {
        match &self.behind {
            Behind::Alike(table, _) => table,
            _ => self,
        }
    }

    /// Whether it is a `Merge` or a `Buffer` table, or stands in front of one on this server.
    pub fn gathers_rows(&self) -> bool {
        let Behind::Alike(_, fronts) = &self.behind else { return false };
        !fronts.contains(&Front::Distributed) && fronts.iter().any(|it| *it != Front::Alias)
    }

    /// A `Null` table and a queue only pass their rows on to their views.
    pub fn keeps_rows(&self) -> bool {
        let passing = ["Null", "Kafka", "RabbitMQ", "NATS", "S3Queue", "AzureQueue", "FileLog"];
        !passing.contains(&self.storing_table().engine().as_str())
    }

    pub fn merging(&self) -> Merging {
        let engine = self.engine();
        match engine.trim_start_matches("Replicated").trim_start_matches("Shared") {
            "MergeTree" => Merging::Keeps,
            "ReplacingMergeTree" => Merging::Replaces,
            other if other.ends_with("MergeTree") => Merging::Combines,
            _ => Merging::Unknown,
        }
    }

    /// Whether each row is read as it was inserted, and says in which part it is.
    pub fn has_parts(&self) -> bool {
        matches!(self.merging(), Merging::Keeps | Merging::Replaces)
    }

    /// The items of the sorting key: a column by its name, an expression as it is written.
    pub fn sorted_by(&self) -> Vec<String> {
        sql::split_list(&self.sorting_key).into_iter().map(sql::unquote).collect()
    }

    /// The version and the deleted column of a `ReplacingMergeTree`, as far as it has them.
    pub fn replacing_columns(&self) -> Vec<String> {
        self.storing_table().engine_columns("ReplacingMergeTree")
    }

    /// The sign of a `CollapsingMergeTree`, and its version if it has one.
    pub fn collapsing_columns(&self) -> Vec<String> {
        self.storing_table().engine_columns("CollapsingMergeTree")
    }

    /// Equal for tables whose merges do the same.
    pub fn rules(&self) -> (Merging, Vec<String>, Vec<String>) {
        (self.merging(), self.engine_columns("MergeTree"), self.sorted_by())
    }

    fn engine_columns(&self, engine: &str) -> Vec<String> {
        if !self.engine_full.contains(engine) || !self.engine().ends_with(engine) {
            return Vec::new();
        }
        let arguments = self.engine_arguments().into_iter();
        // A replicated table's first arguments are strings.
        arguments.filter(|it| !it.starts_with('\'')).map(sql::unquote).collect()
    }
}
