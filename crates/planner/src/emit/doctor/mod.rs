//! The queries of `doctor`. They write nothing, and those of the lake need no graph.
//!
//! ```text
//! lake --source--> ledger --nodes, edges--> the graph's tables
//! ```

pub mod counts;
pub mod grants;
pub mod references;
mod today;

pub use references::Reference;

use super::export::PathPrefix;
use crate::bind::{Definition, Plan};

/// Counts rows, everywhere or under one path.
#[derive(Debug, Clone, Copy)]
pub struct RowCounter<'a> {
    pub plan: &'a Plan,
    pub under: Option<&'a PathPrefix>,
    /// Whether the graph has the history of paths yet.
    pub has_history: bool,
}

impl RowCounter<'_> {
    /// Whether a row at `path` is counted. Rows that have no path always are.
    fn counts(&self, definition: &Definition, path: &str) -> String {
        let under = self.under.filter(|_| has_paths(definition));
        under.map_or("true".into(), |prefix| prefix.holds(path))
    }
}

/// Whether its rows say their path, or can look it up.
pub fn has_paths(definition: &Definition) -> bool {
    definition.reading.stored.is_some() || definition.path_rule.lookup.is_some()
}
