//! What a repair would do.

use ontograph_planner::emit::lake_repair::copies;
use ontograph_planner::emit::moves::preview;
use serde::Deserialize;

use crate::inspection::Inspection;
use crate::reinsert::{Preflight, Refusal};
use crate::{Error, IndexOptions, Indexer};

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Move {
    pub namespace: i64,
    pub from: String,
    pub to: String,
    pub nodes: u64,
    /// An edge that several rows yield counts once for each.
    pub edges: u64,
    /// In the tables of [`IndexOptions::lake_repairs`].
    pub lake_rows: u64,
}

impl Indexer {
    /// The moves that [`Self::repair`] would make. It writes nothing, and takes no lease.
    pub async fn moves(&self, options: &IndexOptions) -> Result<Vec<Move>, Error> {
        options.check()?;
        let client = self.client();
        let Inspection { graph, plan, .. } = self.inspect_shown(&client).await?;
        let has_history = graph.has_history(&plan);
        let checked =
            Preflight::run(&client, &plan, has_history, &options.lake_repairs, |_| Some(None))
                .await?;
        if let Some(Refusal { error, .. }) = checked.refusals.into_iter().next() {
            return Err(error);
        }
        let tables: Vec<_> = checked.tables.values().map(copies::rows_by_path).collect();
        let definitions: Vec<_> =
            plan.definitions.iter().filter(|it| graph.has(&it.ledger().name)).collect();
        match preview::moves(&plan, &definitions, &tables, has_history) {
            Some(query) => client.fetch(client.over_lake(query)).await,
            None => Ok(Vec::new()),
        }
    }
}
