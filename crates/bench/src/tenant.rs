//! How much of the graph one tenant's query reads.

use ontograph_indexer::{Databases, Reader, Tenant};
use ontograph_warehouse::Statement;
use serde::Deserialize;

use crate::lake::Lake;
use crate::measure::number;
use crate::report::Report;
use crate::sides::ours;
use crate::{Bench, Result};

/// As tenant 1, whose paths begin as those of tenant 10 do. It restarts the engine.
pub async fn key_range(bench: &Bench, lake: &Lake<'_>, report: &mut Report) -> Result<()> {
    #[derive(Deserialize)]
    struct Count {
        rows: u64,
    }
    let (graph, tenant) = (ours::database(lake), Tenant::try_from(1)?);
    let databases = Databases { lake: lake.database.clone(), graph: graph.clone() };
    let reader = Reader::on_engine(&bench.engine, &databases, tenant).await?;
    for view in ["gl_job", "gl_edge"] {
        let all = number(bench, &format!("SELECT count() FROM {graph}.{view}")).await?;
        let query = Statement::new(format!("SELECT count() AS rows FROM {graph}.{view}"));
        let query = query.setting("use_query_condition_cache", 0);
        let (counts, cost) = reader.warehouse().fetch_with_summary::<Count>(query).await?;
        let own = counts.first().map_or(0, |count| count.rows);
        let figure = format!("{} for its own {own}, of {all}", cost.read_rows);
        report.figure(format!("One tenant counts {view}, rows read"), figure);
    }
    Ok(())
}
