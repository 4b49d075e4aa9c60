//! How much of the graph a query reads.

use ontograph_indexer::{Databases, Reader, Tenant};
use ontograph_ontology::NamedQuery;
use ontograph_warehouse::Statement;
use serde::Deserialize;

use crate::lake::Lake;
use crate::measure::{measure, number};
use crate::report::Report;
use crate::sides::ours;
use crate::{Bench, Result};

/// The worst of a job, a stage and a pipeline, each in both directions.
pub async fn neighbours(bench: &Bench, lake: &Lake<'_>, report: &mut Report) -> Result<()> {
    let edges = format!("{}.gl_edge", ours::database(lake));
    let all = number(bench, &format!("SELECT count() FROM {edges}")).await?;
    let mut worst = 0;
    for id in [lake.jobs / 2 + 1, lake.jobs / 5 + 1, lake.jobs / 20 + 1] {
        for end in ["source_id", "target_id"] {
            let query = Statement::new(format!("SELECT * FROM {edges} WHERE {end} = {id}"));
            worst = worst.max(
                bench
                    .warehouse
                    .execute(query.setting("use_query_condition_cache", 0))
                    .await?
                    .read_rows,
            );
        }
    }
    let share = 100.0 * worst as f64 / all as f64;
    report
        .figure("Neighbours by id alone, edge rows read", format!("{worst} of {all}, {share:.2}%"));
    Ok(())
}

/// The shipped queries that take a project, for one of the smallest.
pub async fn small_project(bench: &Bench, lake: &Lake<'_>, report: &mut Report) -> Result<()> {
    let takes_one = |query: &&NamedQuery| query.parameters.iter().any(|it| it.name == "project");
    for query in bench.ontology.queries.iter().filter(takes_one).map(|it| it.name.as_str()) {
        let asking = async { ours::run(bench, lake, &["ask", query, "--param", "project=1500"]) };
        report.work(
            format!("`ask {query}` for a small project, once"),
            measure(bench, asking).await?,
        );
    }
    Ok(())
}

/// As tenant 1, whose paths begin as those of tenant 10 do. It restarts the engine.
pub async fn tenant(bench: &Bench, lake: &Lake<'_>, report: &mut Report) -> Result<()> {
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
