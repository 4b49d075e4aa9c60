//! Copies the foreign rows that have changed from one table to another.

use ontograph_planner::{Columns, Passage};
use serde::Deserialize;
use sql::Insert;

use crate::context::Context;
use crate::error::Error;
use crate::lake::Described;
use crate::store::can_lose_writes;

/// `fsync_part_directory` fails where the data path is relative. A journal keeps renames in order anyway.
const SYNC: &str = "MODIFY SETTING fsync_after_insert = 1";
const NO_SYNC: &str = "RESET SETTING fsync_after_insert";

/// Returns whether anything had changed in the table `source`.
pub(super) async fn copy_changed_rows(
    cx: &Context<'_>,
    passage: &Passage,
    source: &str,
) -> Result<bool, Error> {
    if insert_in_graph(cx, &passage.find()).await? == 0 {
        return Ok(false);
    }
    require_fit(cx, passage, source).await?;
    // The source may be dropped next, and no rebuild brings back a copy that a power cut lost.
    let alter = async |action| {
        let ddl = cx.writer.client.topology.alter(&passage.target, action);
        cx.writer.define(can_lose_writes(cx.writer).then(|| vec![ddl])).await
    };
    alter(SYNC).await?;
    for copy in passage.copy() {
        insert_in_graph(cx, &copy).await?;
    }
    alter(NO_SYNC).await?;
    insert_in_graph(cx, &passage.settle()).await?;
    Ok(true)
}

async fn require_fit(cx: &Context<'_>, passage: &Passage, source: &str) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Misfit {
        value: String,
    }
    if let Some(query) = passage.repeated_key()
        && let Some(Misfit { value: key }) = cx.writer.fetch(query).await?.pop()
    {
        return Err(Error::ForeignKey { table: source.into(), key });
    }
    for (column, data_type, query) in passage.misfits().collect::<Vec<_>>() {
        if let Some(Misfit { value }) = cx.writer.fetch(query).await?.pop() {
            let (table, column, data_type) = (source.into(), column.into(), data_type.to_string());
            return Err(Error::ForeignValue { table, column, value, data_type });
        }
    }
    Ok(())
}

/// An ontology without a source needs no lake database.
async fn insert_in_graph(cx: &Context<'_>, insert: &Insert) -> Result<u64, Error> {
    let statement = cx.writer.statement(insert, &[("stamp", cx.writer.stamp())]);
    cx.writer.execute(statement.database(&cx.writer.client.databases.graph)).await
}

pub(super) async fn columns_of(cx: &Context<'_>, table: &str) -> Result<Columns, Error> {
    let columns: Vec<Described> =
        cx.writer.fetch(format!("DESCRIBE {}", cx.writer.graph_table(table))).await?;
    Ok(columns.into_iter().map(Described::parse).collect())
}
