//! What the planner is told about the lake. It reads nothing itself.

mod data_type;
mod engine;
mod functions;
mod replicator;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use ontograph_ontology::{Located, Source, TableName};

pub use data_type::{Class, DataType};
pub use engine::{Behind, Doubt, Front, Merging};
pub use functions::{ask_unsettled, is_known_unsettled};
pub use replicator::Replicator;

pub type Columns = IndexMap<String, DataType>;

#[derive(Debug, Clone, Default)]
pub struct Lake {
    pub database: String,
    pub tables: BTreeMap<String, LakeTable>,
    /// Those of its tables that are only [guessed](Self::assume).
    pub assumed: BTreeSet<String>,
    /// What the server said to each of a plan's questions: names and types, or its error.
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
            (table.keeper().fills.clone(), BTreeSet::new(), Vec::new());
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
    /// The expression of each `ALIAS` column.
    pub aliases: BTreeMap<String, String>,
    /// The columns whose default reads a dictionary or a `Join` table. A part that is older than such a
    /// column computes it on each read.
    pub looked_up: BTreeSet<String>,
    pub doubt: Option<Doubt>,
    pub behind: Behind,
}
