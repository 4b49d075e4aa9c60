//! What the planner is told about the lake. It reads nothing itself.

mod assumed;
mod data_type;
mod replicator;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use ontograph_ontology::{Located, Source, TableName};

pub use data_type::{Class, DataType};
pub use replicator::Replicator;

use crate::sql;

pub type Columns = IndexMap<String, DataType>;

#[derive(Debug, Clone, Default)]
pub struct Lake {
    pub database: String,
    pub tables: BTreeMap<String, LakeTable>,
    /// Those of its tables that are only [guessed](Self::assume).
    pub assumed: BTreeSet<String>,
    /// What `DESCRIBE` said to each of a plan's questions: the columns, or its error.
    pub answers: BTreeMap<String, Result<Columns, String>>,
}

impl Lake {
    /// The first of a source's tables that keeps rows. Failing that, one that is missing, since
    /// loading it or granting it is the cure.
    pub(crate) fn table_of<'a>(&self, source: &'a Source) -> &'a Located<TableName> {
        let found = |name: &Located<TableName>| self.tables.get(name.as_str());
        (source.tables().find(|name| found(name).is_some_and(LakeTable::keeps_rows)))
            .or_else(|| source.tables().find(|name| found(name).is_none()))
            .unwrap_or(&source.table)
    }

    /// The tables in which the rows that pass through this one end up.
    pub(crate) fn keepers_of(&self, table: &LakeTable) -> Vec<String> {
        let (mut waiting, mut seen, mut keepers) =
            (table.fills.clone(), BTreeSet::new(), Vec::new());
        while let Some(name) = waiting.pop() {
            match self.tables.get(&name).filter(|it| !it.keeps_rows()) {
                _ if !seen.insert(name.clone()) => {}
                Some(passing) => waiting.extend(passing.fills.clone()),
                None => keepers.push(name),
            }
        }
        keepers.sort();
        keepers
    }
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
}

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

impl LakeTable {
    pub fn engine(&self) -> String {
        // Some servers print `Null` between backticks, since it is a keyword.
        sql::unquote(self.engine_full.split(['(', ' ']).next().unwrap_or_default())
    }

    /// A `Null` table and a queue only pass their rows on to their views.
    pub fn keeps_rows(&self) -> bool {
        let passing = ["Null", "Kafka", "RabbitMQ", "NATS", "S3Queue", "AzureQueue", "FileLog"];
        !passing.contains(&self.engine().as_str())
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

    /// The items of the sorting key: a column by its name, an expression as it is written.
    pub fn sorted_by(&self) -> Vec<String> {
        sql::split_list(&self.sorting_key).into_iter().map(sql::unquote).collect()
    }

    /// The version and the deleted column of a `ReplacingMergeTree`, as far as it has them.
    pub fn replacing_columns(&self) -> Vec<String> {
        self.engine_columns("ReplacingMergeTree(")
    }

    /// The sign of a `CollapsingMergeTree`, versioned or not.
    pub fn collapsing_column(&self) -> Option<String> {
        self.engine_columns("CollapsingMergeTree(").into_iter().next()
    }

    fn engine_columns(&self, opening: &str) -> Vec<String> {
        let arguments = self.engine_full.split_once(opening);
        let arguments = arguments.map(|(_, rest)| sql::split_list(rest)).unwrap_or_default();
        // A replicated table's first arguments are strings.
        arguments.into_iter().filter(|it| !it.starts_with('\'')).map(sql::unquote).collect()
    }
}
