//! The format of our own tables: the state, the ledgers and the lease. It stands in the state
//! table's comment, so that it is known before anything is read or written.

use super::TABLE;
use crate::Error;
use crate::catalog::GraphCatalog;

const CURRENT: usize = 2;
const PREFIX: &str = "ontograph format ";

/// For the state table, as a literal.
pub(super) fn comment() -> String {
    sql::text(format!("{PREFIX}{CURRENT}"))
}

/// `None` for a table that is not ours.
pub(crate) fn format_of(comment: &str) -> Option<usize> {
    comment.strip_prefix(PREFIX)?.parse().ok()
}

/// Whether the graph is to be [upgraded](super::upgrade) before it is written. A newer format is refused.
pub(crate) fn is_outdated(graph: &GraphCatalog) -> Result<bool, Error> {
    match graph.tables.get(TABLE).and_then(|table| format_of(&table.comment)) {
        Some(found) if found > CURRENT => Err(Error::NewerFormat { found, known: CURRENT }),
        found => Ok(found.is_some_and(|found| found < CURRENT)),
    }
}
