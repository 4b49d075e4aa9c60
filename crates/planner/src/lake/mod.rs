//! What the planner is told about the lake: its tables, their types and their engines. Nothing here
//! knows about definitions or the graph.

mod data_type;
mod functions;
mod replicator;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use ontograph_ontology::{Located, Source, TableName};
use sql::{Command, Query};
use std::fmt;

pub use data_type::{Class, DataType};
pub use functions::is_known_unsettled;
pub use replicator::Replicator;
pub use table::{Ambiguity, Behind, Front, LakeTable, Merging};

pub type Columns = IndexMap<String, DataType>;

#[derive(Debug, Clone, Default)]
pub struct Lake {
    pub database: String,
    pub tables: BTreeMap<String, LakeTable>,
    /// Those of its tables that are only guessed from the ontology.
    pub assumed: BTreeSet<String>,
    /// What the server said to each of a plan's questions: names and types, or its error.
    pub answers: BTreeMap<Question, Result<Columns, String>>,
    pub remembered: Option<Remembered>,
    /// Some of its rows have been erased from the graph, and must stay out of it.
    pub has_erasures: bool,
    /// It only shows a PostgreSQL database.
    pub is_postgres: bool,
}

/// What the server said in earlier runs, which spares a round of planning.
#[derive(Debug, Clone)]
pub struct Remembered {
    /// The key under which a question's answer is stored.
    pub key: fn(&Question) -> String,
    pub answers: BTreeMap<String, Columns>,
}

/// What only the server can say. Its answer is rows of a `name` and a `type`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    /// Those that a query yields.
    Columns(Query),
    /// Which of these functions can give another value for the same row tomorrow.
    Unsettled(BTreeSet<String>),
}

impl sql::Node for Question {}

impl fmt::Display for Question {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Columns(query) => Command::Describe(query.clone().into()).fmt(formatter),
            Self::Unsettled(functions) => functions::unsettled_among(functions).fmt(formatter),
        }
    }
}

/// A database and a table as the server printed them, without their quotes.
pub fn unquoted((database, table): &(String, String)) -> (String, String) {
    (sql::unquote(database), sql::unquote(table))
}

/// The plain names in a quoted one that may have its database.
pub fn name_parts(quoted: &str) -> Vec<String> {
    sql::lexer::code(quoted).filter_map(|it| it.name()).collect()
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
    pub(crate) fn destinations_of(&self, table: &LakeTable) -> Vec<String> {
        let (mut waiting, mut seen, mut found) =
            (table.storing_table().fills.clone(), BTreeSet::new(), Vec::new());
        while let Some(name) = waiting.pop() {
            match self.tables.get(&name).filter(|it| !it.keeps_rows()) {
                _ if !seen.insert(name.clone()) => {}
                Some(passing) => waiting.extend(passing.fills.clone()),
                None => found.push(name),
            }
        }
        found.sort();
        found
    }

    /// As far as the server has been [asked](Question::Unsettled). If it would not say, all are.
    pub(crate) fn is_unsettled(&self, function: &str) -> bool {
        let mut answers =
            self.answers.iter().filter(|(it, _)| matches!(it, Question::Unsettled(_)));
        is_known_unsettled(function)
            || answers.any(|(_, it)| it.as_ref().map_or(true, |it| it.contains_key(function)))
    }
}
