//! Plain `INSERT … SELECT`s into the same tables, with no bookkeeping. No side can be faster.

use futures_util::{StreamExt, TryStreamExt, stream};
use ontograph_ontology::{Ontology, TableName};
use ontograph_planner::{Layout, Schema};
use ontograph_warehouse::Statement;
use sql::{list, name};

use crate::models::Model;
use crate::{Bench, Result};

pub const DATABASE: &str = "bare";
const SIDE_BY_SIDE: usize = 4;

fn layout(ontology: &Ontology) -> Layout {
    Layout { database: DATABASE.into(), version: ontology.version, generation: 1, is_beside: false }
}

/// Not timed, although ontograph's time includes creating its tables and views.
pub async fn create_tables(bench: &Bench, ontology: &Ontology) -> Result<()> {
    bench.drop_database(DATABASE).await?;
    bench.warehouse.execute(format!("CREATE DATABASE {DATABASE}")).await?;
    let schema = Schema::new(ontology, &layout(ontology));
    let tables = schema.tables.iter().map(|(_, table)| table).chain(&schema.claims);
    let tables = tables.map(ToString::to_string);
    for statement in tables.chain(schema.views.iter().map(|view| view.to_string())) {
        bench.warehouse.execute(statement).await?;
    }
    Ok(())
}

/// One statement for each kind of edge reads few columns and writes one partition.
pub async fn build(bench: &Bench, models: &[Model]) -> Result<u64> {
    let layout = layout(&bench.ontology);
    let mut inserts = Vec::new();
    for model in models {
        let table = layout.qualify(layout.published(&TableName::new(&model.view)));
        let columns = list(model.columns.iter().map(name));
        inserts.extend(model.queries.iter().map(|query| {
            let rows = query.replace("{rows}", &model.all_rows);
            Statement::new(format!(
                "INSERT INTO {table} ({columns}) SELECT {columns} FROM ({rows})"
            ))
        }));
    }
    // The longest first, so that the cores stay busy to the end.
    inserts.sort_by_key(|insert| !insert.sql().contains("siphon_p_ci_builds "));
    run(bench, inserts).await
}

/// The shipped rollups, from the node tables whose names start with `nodes`.
pub async fn aggregate(bench: &Bench, nodes: &str) -> Result<u64> {
    let rollups = format!("{DATABASE}.v{}_", bench.shipped.version);
    let script = include_str!("../../sql/rollups.sql");
    let script = script.replace("{nodes}", nodes).replace("{rollups}", &rollups);
    run(bench, sql::lexer::statements(&script).into_iter().map(Statement::new).collect()).await
}

async fn run(bench: &Bench, inserts: Vec<Statement>) -> Result<u64> {
    let inserts = inserts.into_iter().map(|insert| insert.setting("optimize_on_insert", 0));
    let running = stream::iter(inserts).map(|insert| bench.warehouse.execute(insert));
    running.buffer_unordered(SIDE_BY_SIDE).try_collect::<Vec<_>>().await?;
    Ok(0)
}
