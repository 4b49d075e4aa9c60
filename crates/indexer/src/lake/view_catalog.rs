//! The materialized views around some tables of the lake, in whichever database they are.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::emit::catalog;
use ontograph_planner::{
    CatalogTable, CatalogView, DataType, Formula, LakeTable, Qualified, ViewCatalog, unquoted,
};
use serde::Deserialize;

use crate::client::{Client, Request};
use crate::error::Error;

/// What the views yield is left to be asked.
pub(crate) async fn read_view_catalog(
    client: &Client,
    tables: &[String],
) -> Result<ViewCatalog, Error> {
    let lake = client.databases.lake.clone();
    let mut known = ViewCatalog { lake, views: views(client).await?, ..ViewCatalog::default() };
    known.tables = shapes(client, &known.related(tables.iter().map(String::as_str))).await?;
    Ok(known)
}

async fn views(client: &Client) -> Result<BTreeMap<Qualified, CatalogView>, Error> {
    #[derive(Deserialize)]
    struct Row {
        view: Qualified,
        query: String,
        target: Qualified,
    }
    let query = Request::from(catalog::lake::materialized_views());
    let rows: Vec<Row> = client.fetch(query.param("to", catalog::lake::view_target())).await?;
    let views = rows.into_iter().map(|Row { view, query, target }| {
        let target = unquoted(&target);
        (view, CatalogView { query, target, yields: Err("it has not been described".into()) })
    });
    Ok(views.collect())
}

async fn shapes<T: FromIterator<(Qualified, CatalogTable)>>(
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
    let rows: Vec<Row> = client.fetch(catalog::lake::shapes(tables)).await?;
    let tables = rows.into_iter().map(|row| {
        let Row { qualified, engine_full, sorting_key, partition_key, readers, columns } = row;
        let shape = LakeTable { engine_full, sorting_key, ..LakeTable::default() };
        let mut table = CatalogTable { shape, partition_key, readers, ..CatalogTable::default() };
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
