//! Reads a source's rows, and decides where each belongs and which are current. Every statement that
//! needs any of that is built from these steps.
//!
//! ```text
//! lake --read--> _og_rows --placement--> _og_placed --rules--> _og_judged
//! ```

pub(crate) mod placement;
pub mod read;

pub(crate) mod rules;
mod search;

use std::collections::BTreeMap;

use sql::Relation;

use crate::bind::Definition;
use crate::names::layout::Own;
use crate::schema::history::HistoryReader;

/// What a definition's queries read besides the lake. `doctor` and `verify` put stand-ins here.
#[derive(Debug, Clone)]
pub(crate) struct Tables {
    pub history: HistoryReader,
    /// For the filters on the tables of an author's query. The server takes no `UNION` there.
    pub history_in_filters: HistoryReader,
    /// The merged rows of each join cache, by the name of the join's definition.
    pub join_caches: BTreeMap<String, Relation>,
    /// Starts the name of each directory.
    pub directory_prefix: String,
    /// Ends the name of each step. The server cannot find a step whose name an outer query uses too.
    pub step_suffix: String,
}

impl Tables {
    /// Those of the graph.
    pub fn of(definition: &Definition) -> Self {
        Self::with_prefix(definition, "")
    }

    /// Copies of those, whose names start with `prefix`.
    pub fn with_prefix(definition: &Definition, prefix: &str) -> Self {
        let (layout, history) = (&definition.layout, &definition.history);
        let table = |name: &str| layout.qualify(format!("{prefix}{name}"));
        let [paths, lookups] = [&history.paths, &history.lookups].map(|name| table(name).into());
        let history = HistoryReader { paths, lookups };
        let cache = |join: &str| Relation::merged(table(&layout.own(Own::JoinCache, join)));
        let join_caches = definition.joined().map(|join| (join.to_owned(), cache(join))).collect();
        let (directory_prefix, step_suffix) = (prefix.to_owned(), String::new());
        Self {
            history_in_filters: history.clone(),
            history,
            join_caches,
            directory_prefix,
            step_suffix,
        }
    }

    /// The name of one of the steps, such as `_og_rows`.
    pub fn step(&self, name: &str) -> String {
        format!("{name}{}", self.step_suffix)
    }
}
