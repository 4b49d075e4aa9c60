//! Lists the parts of tables, by the best way that the user's grants allow.

use std::collections::BTreeMap;

use ontograph_planner::emit::catalog;
use serde::Deserialize;

use super::log::{Made, Part};
use super::tables::TableInfo;
use crate::client::Client;
use crate::error::Error;

/// Each table's parts, by partition and block. One with a name that we cannot read is left out.
pub(super) type Listing = BTreeMap<String, Vec<Part>>;

#[derive(Deserialize)]
struct Row {
    table: String,
    name: String,
    rows: u64,
    checksum: String,
    #[serde(default)]
    made: Made,
}

/// What the server's `<merge_tree>` settings allow every table.
#[derive(Deserialize)]
pub(super) struct MergeDefaults {
    pub may_clean_up: bool,
    may_have_patches: bool,
}

impl MergeDefaults {
    /// If the user may not read them, everything counts as allowed.
    pub async fn read(client: &Client) -> Result<Self, Error> {
        let anything = Self { may_clean_up: true, may_have_patches: true };
        match client.fetch(catalog::lake::merge_defaults()).await {
            Ok(mut rows) => Ok(rows.pop().unwrap_or(anything)),
            Err(error) if error.is_denied() => Ok(anything),
            Err(error) => Err(error),
        }
    }
}

/// On a cluster, those of every replica, since any may be read.
pub(super) async fn list(
    client: &Client,
    cluster: Option<&str>,
    database: &str,
    tables: &[&TableInfo],
) -> Result<Listing, Error> {
    if tables.is_empty() {
        return Ok(Listing::new());
    }
    let names: Vec<_> = tables.iter().map(|it| it.name.as_str()).collect();
    let query = client.over_lake(catalog::lake::parts(cluster, database, &names));
    let rows = match client.fetch(query).await {
        Err(error) if error.is_denied() && cluster.is_none() => {
            let mut rows = from_tables(client, database, &names).await?;
            rows.extend(patches(client, database, tables, &rows).await?);
            rows
        }
        listed => listed?,
    };
    Ok(listing(rows, tables))
}

fn listing(rows: Vec<Row>, tables: &[&TableInfo]) -> Listing {
    let mut listing: Listing = tables.iter().map(|it| (it.name.clone(), Vec::new())).collect();
    for Row { table, name, rows, checksum, made } in rows {
        match (Part::parse(&name, rows, checksum), listing.get_mut(&table)) {
            (Some(part), Some(parts)) => parts.push(Part { made, ..part }),
            _ => drop(listing.remove(&table)),
        }
    }
    listing.values_mut().for_each(|parts| parts.sort());
    listing
}

/// Without a grant on `system.parts`, the parts are listed from each table's index, or else from its
/// rows, which costs more.
async fn from_tables(client: &Client, database: &str, tables: &[&str]) -> Result<Vec<Row>, Error> {
    match client.fetch(client.over_lake(catalog::lake::parts_by_index(database, tables))).await {
        Err(error) if !error.ends_the_run() && !error.is_transient() => {
            client.fetch(client.over_lake(catalog::lake::parts_by_rows(database, tables))).await
        }
        listed => listed,
    }
}

/// Only `system.parts` lists what a lightweight `UPDATE` writes, but a table's total counts it.
async fn patches(
    client: &Client,
    database: &str,
    tables: &[&TableInfo],
    listed: &[Row],
) -> Result<Vec<Row>, Error> {
    let has_more = |table: &TableInfo| {
        let own = listed.iter().filter(|it| it.table == table.name);
        table.total_rows > Some(own.map(|it| it.rows).sum())
    };
    let mut patched: Vec<_> = tables.iter().copied().filter(|it| has_more(it)).collect();
    if patched.iter().any(|it| !it.may_have_patches) {
        // A merge since the total was read looks the same, but only once.
        let (defaults, again) =
            (MergeDefaults::read(client).await?, TableInfo::list(client, None, database).await?);
        let still_has_more = |name: &str| again.iter().any(|it| it.name == name && has_more(it));
        patched.retain(|it| {
            it.may_have_patches || (defaults.may_have_patches && still_has_more(&it.name))
        });
    }
    let patch = |table: &TableInfo| Row {
        table: table.name.clone(),
        name: "patch-all_0_0_0".into(),
        rows: 1,
        checksum: String::new(),
        made: Made(0),
    };
    Ok(patched.into_iter().map(patch).collect())
}
