//! The queries of `doctor`. They write nothing, and those of the lake need no graph.
//!
//! ```text
//! lake --source--> ledger --nodes, edges--> the graph's tables
//! ```

mod counts;
mod references;
mod today;

pub use references::Reference;

use super::PathPrefix;
use crate::definition::{Definition, Plan};

/// Counts rows, everywhere or under one path.
#[derive(Debug, Clone, Copy)]
pub struct Census<'a> {
    pub plan: &'a Plan,
    pub under: Option<&'a PathPrefix>,
    /// Whether the graph has the history of paths yet.
    pub has_history: bool,
}

impl Census<'_> {
    /// Whether a row at `path` is counted. Rows that have no path always are.
    fn counts(&self, definition: &Definition, path: &str) -> String {
        let under = self.under.filter(|_| definition.has_paths());
        under.map_or("true".into(), |prefix| prefix.holds(path))
    }
}

impl Definition {
    /// Whether its rows say their path, or can look it up.
    pub fn has_paths(&self) -> bool {
        self.reading.stored.is_some() || self.placement.lookup.is_some()
    }

    /// The staged column that holds its nodes' ids.
    pub(super) fn node_id(&self) -> Option<&str> {
        let product = self.product.as_ref().filter(|_| self.writes_nodes())?;
        product.columns.iter().find(|(name, _)| name == "id").map(|(_, staged)| staged.as_str())
    }
}
