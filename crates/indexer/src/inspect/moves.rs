//! What a repair would do.

use ontograph_planner::emit::lake_repair::copies;
use ontograph_planner::emit::moves::preview;
use serde::Deserialize;

use super::{Inspection, inspect_shown};
use crate::error::Error;
use crate::options::IndexOptions;
use crate::spec::GraphSpec;
use crate::sync::{Preflight, Refusal};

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

pub(crate) async fn preview_moves(
    spec: &GraphSpec,
    options: &IndexOptions,
) -> Result<Vec<Move>, Error> {
    options.check()?;
    let client = spec.client();
    let Inspection { graph, plan, .. } = inspect_shown(spec, &client).await?;
    let has_history = graph.has_history(&plan);
    let checked =
        Preflight::run(&client, &plan, has_history, &options.lake_repairs, |_| Some(None)).await?;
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
