//! A materialized view that fails does so after its table has taken the rows. So each view's query
//! is first tried on the stage.

use ontograph_warehouse::Warehouse;
use serde::Deserialize;

use super::Problem;

/// Errors that say nothing about the rows: [`swap`] broke a name, or only the view has the grant.
const INCONCLUSIVE: [u32; 4] = [
    47,  // UNKNOWN_IDENTIFIER
    60,  // UNKNOWN_TABLE
    62,  // SYNTAX_ERROR
    497, // ACCESS_DENIED
];

#[derive(Deserialize)]
struct View {
    name: String,
    as_select: String,
    /// `SELECT 1 FROM <table>`, which shows how the server spells the table in `as_select`.
    source: String,
}

pub async fn try_on_stage(
    warehouse: &Warehouse,
    database: &str,
    table: &str,
    stage: &str,
) -> Result<(), Problem> {
    let find = format!(
        "SELECT name, as_select, formatQuerySingleLine({}) AS source FROM system.tables
         WHERE (database, name) IN (
           SELECT arrayJoin(arrayZip(dependencies_database, dependencies_table))
           FROM system.tables WHERE database = {} AND name = {})",
        sql::text(format!("SELECT 1 FROM {}", sql::table(database, table))),
        sql::text(database),
        sql::text(table),
    );
    for View { name, as_select, source } in warehouse.fetch(find).await? {
        let from = source.trim_start_matches("SELECT 1");
        let Some(trial) = swap(&as_select, from, table, stage) else { continue };
        if let Err(cause) = warehouse.execute(trial).await
            && !cause.code().is_some_and(|code| INCONCLUSIVE.contains(&code))
        {
            let consequence = format!("the view `{name}` fails on these rows, so none is loaded");
            return Err(Problem::Unpublished { cause, consequence });
        }
    }
    Ok(())
}

/// The query, with the stage in the first place where it reads the table.
fn swap(query: &str, from: &str, table: &str, stage: &str) -> Option<String> {
    let (before, after) = query
        .match_indices(from)
        .map(|(start, _)| (&query[..start], &query[start + from.len()..]))
        .find(|(_, after)| after.is_empty() || after.starts_with([' ', ')', ',']))?;
    let alias =
        if after.starts_with(" AS ") { String::new() } else { format!(" AS {}", sql::name(table)) };
    Some(format!("{before} FROM {stage}{alias}{after}"))
}
