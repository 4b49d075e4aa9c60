//! What a reader can learn of the graph's state: whether it has changed, and whether it is whole.

use ontograph_planner::ExportScope;
use ontograph_planner::emit::catalog;
use ontograph_planner::names::LeaseKind;

use super::Error;
use super::source::Source;
use crate::store::{GraphCatalog, GraphTable, Terms};

/// Equal as long as the exported rows are.
pub(super) async fn checksums(
    source: Source<'_>,
    scope: ExportScope<'_>,
) -> Result<Vec<[String; 1]>, Error> {
    let Some(query) = scope.checksums() else { return Ok(Vec::new()) };
    let mut checksums = source.all(&query).await?;
    checksums.sort();
    Ok(checksums)
}

#[derive(Clone, Copy)]
pub(super) struct UnfinishedRun {
    epoch: u32,
    is_alive: bool,
}

impl UnfinishedRun {
    /// Whether the graph was unfinished from then until `later`: the same run goes on, or it had
    /// died and its successor has not finished.
    pub fn lasts_until(self, later: Option<Self>) -> bool {
        later.is_some_and(|later| later.epoch == self.epoch || !self.is_alive)
    }
}

/// Also `None` for a user who cannot see the lease. This has its own query, since a reader may not
/// be allowed the settings with which a run reads the catalog.
pub(super) async fn unfinished_run(source: Source<'_>) -> Result<Option<UnfinishedRun>, Error> {
    let rows: Vec<[String; 3]> = match source.all(catalog::graph::leases(source.database)).await {
        // The server has refused it.
        Err(Error::Warehouse(error)) if error.code().is_some() => return Ok(None),
        rows => rows?,
    };
    let mut catalog = GraphCatalog::default();
    for [name, comment, now] in rows {
        catalog.now = now.parse().unwrap_or_default();
        catalog.tables.insert(name, GraphTable { comment, ..GraphTable::default() });
    }
    let Some((epoch, Some(terms))) = Terms::newest(LeaseKind::Writer, &catalog) else {
        return Ok(None);
    };
    Ok(terms.is_unfinished().then(|| UnfinishedRun { epoch, is_alive: terms.is_held(catalog.now) }))
}
