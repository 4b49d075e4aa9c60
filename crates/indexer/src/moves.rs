//! What a repair would do.

use serde::Deserialize;

use crate::inspection::Inspection;
use crate::reinsert::Wiring;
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
        let Inspection { graph, lake, plan, .. } = self.inspect_shown(&client).await?;
        let mut tables = Vec::new();
        if !options.lake_repairs.is_empty() {
            let wiring = Wiring::read(&client).await?;
            for repair in &options.lake_repairs {
                for table in &repair.materialized_views_to_refresh {
                    tables.push(wiring.plan(&lake.lake, &plan, repair, table)?.rows_by_path());
                }
            }
        }
        let definitions: Vec<_> =
            plan.definitions.iter().filter(|it| graph.has(&it.ledger().name)).collect();
        match plan.moves(&definitions, &tables, graph.has_history(&plan)) {
            Some(query) => client.fetch(client.over_lake(query)).await,
            None => Ok(Vec::new()),
        }
    }
}
