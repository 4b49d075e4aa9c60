//! The materialized views around some tables of the lake, in whichever database they are.

use std::collections::BTreeSet;

use ontograph_planner::{DataType, Formula, LakeTable, Qualified, WiredTable, WiredView, Wiring};
use ontograph_warehouse::Statement;
use serde::Deserialize;

use super::tables::view_target;
use crate::client::Client;
use crate::error::Error;

/// What the views yield is left to be asked.
pub(crate) async fn read_wiring(client: &Client, tables: &[String]) -> Result<Wiring, Error> {
    let lake = client.databases.lake.clone();
    let mut wiring = Wiring { lake, views: views(client).await?, ..Wiring::default() };
    wiring.tables = shapes(client, &wiring.related(tables.iter().map(String::as_str))).await?;
    Ok(wiring)
}

async fn views<T: FromIterator<(Qualified, WiredView)>>(client: &Client) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Row {
        view: Qualified,
        query: String,
        target: Qualified,
    }
    // A database that mirrors another server holds no views, and listing it would call that server.
    let query = "
        WITH extractGroups(create_table_query, {to:String}) AS filled
        SELECT (database, name) AS view, as_select AS query, (filled[3], filled[4]) AS target
        FROM system.tables
        WHERE engine = 'MaterializedView' AND notEmpty(filled) AND database IN (
            SELECT name FROM system.databases
            WHERE engine IN ('Atomic', 'Ordinary', 'Memory', 'Replicated', 'Shared')
        )";
    let rows: Vec<Row> = client.fetch(Statement::new(query).param("to", view_target())).await?;
    let views = rows.into_iter().map(|Row { view, query, target: (database, table) }| {
        let target = (sql::unquote(&database), sql::unquote(&table));
        (view, WiredView { query, target, yields: Err("it has not been described".into()) })
    });
    Ok(views.collect())
}

async fn shapes<T: FromIterator<(Qualified, WiredTable)>>(
    client: &Client,
    tables: &BTreeSet<Qualified>,
) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Row {
        qualified: Qualified,
        engine_full: String,
        sorting_key: String,
        partition_key: String,
        readers: Vec<Qualified>,
        /// The position, name and type, and the kind and expression of the default.
        columns: Vec<(u64, String, String, String, String)>,
    }
    let databases = sql::list(tables.iter().map(|(database, _)| sql::text(database)));
    let names = sql::list(tables.iter().map(|(_, name)| sql::text(name)));
    let query = format!(
        "SELECT
            (database, name) AS qualified, engine_full, sorting_key, partition_key, columns,
            arrayZip(dependencies_database, dependencies_table) AS readers
        FROM system.tables
        INNER JOIN (
            SELECT
                database AS home, table,
                arraySort(groupArray((position, name, type, default_kind, default_expression))) AS columns
            FROM system.columns
            WHERE database IN ({databases}) AND table IN ({names})
            GROUP BY home, table
        ) AS described ON database = home AND name = described.table
        WHERE database IN ({databases}) AND name IN ({names})"
    );
    let rows: Vec<Row> = client.fetch(query).await?;
    let tables = rows.into_iter().map(|row| {
        let Row { qualified, engine_full, sorting_key, partition_key, readers, columns } = row;
        let shape = LakeTable { engine_full, sorting_key, ..LakeTable::default() };
        let mut table = WiredTable { shape, partition_key, readers, ..WiredTable::default() };
        for (_, name, data_type, kind, expression) in columns {
            if kind != "EPHEMERAL" {
                table.shape.columns.insert(name.clone(), DataType::parse(&data_type));
            }
            if !kind.is_empty() {
                table.formulas.insert(name, Formula { kind, expression });
            }
        }
        (qualified, table)
    });
    Ok(tables.collect())
}
