//! Lists the parts of tables, by the best way that the user's grants allow.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::log::Part;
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
        let query = "
            SELECT
                toBool(countIf(match(name, 'merge_with_cleanup|clean_deleted_rows'))) AS may_clean_up,
                toBool(countIf(name = 'enable_block_offset_column')) AS may_have_patches
            FROM (
                SELECT name, value FROM system.merge_tree_settings
                UNION ALL SELECT name, value FROM system.replicated_merge_tree_settings
            )
            WHERE value NOT IN ('0', 'false', 'Never')";
        let anything = Self { may_clean_up: true, may_have_patches: true };
        match client.fetch(query).await {
            Ok(mut rows) => Ok(rows.pop().unwrap_or(anything)),
            Err(error) if error.is_denied() => Ok(anything),
            Err(error) => Err(error),
        }
    }
}

pub(super) async fn list(
    client: &Client,
    database: &str,
    tables: &[&TableInfo],
) -> Result<Listing, Error> {
    if tables.is_empty() {
        return Ok(Listing::new());
    }
    let rows = match from_system("system.parts", client, database, tables).await {
        Err(error) if error.is_denied() => from_tables(client, database, tables).await?,
        listed => listed?,
    };
    Ok(listing(rows, tables))
}

/// Those of every replica, since any may be read.
pub(super) async fn list_on(
    cluster: &str,
    client: &Client,
    database: &str,
    tables: &[&TableInfo],
) -> Result<Listing, Error> {
    let everywhere = format!("clusterAllReplicas({}, system.parts)", sql::text(cluster));
    Ok(listing(from_system(&everywhere, client, database, tables).await?, tables))
}

fn listing(rows: Vec<Row>, tables: &[&TableInfo]) -> Listing {
    let mut listing: Listing = tables.iter().map(|it| (it.name.clone(), Vec::new())).collect();
    for Row { table, name, rows, checksum } in rows {
        match (Part::parse(&name, rows, checksum), listing.get_mut(&table)) {
            (Some(part), Some(parts)) => parts.push(part),
            _ => drop(listing.remove(&table)),
        }
    }
    listing.values_mut().for_each(|parts| parts.sort());
    listing
}

async fn from_system(
    parts: &str,
    client: &Client,
    database: &str,
    tables: &[&TableInfo],
) -> Result<Vec<Row>, Error> {
    // The names are in the text, since a URL has no room for many.
    let query = format!(
        "SELECT table, name, rows, left(hash_of_all_files, 12) AS checksum FROM {parts} \
         WHERE database = {} AND table IN ({}) AND active AND rows > 0",
        sql::text(database),
        sql::list(tables.iter().map(|it| sql::text(&it.name))),
    );
    client.fetch(client.over_lake(query)).await
}

/// Without a grant on `system.parts`, the parts are listed from each table's index, or else from its
/// rows, which costs more.
async fn from_tables(
    client: &Client,
    database: &str,
    tables: &[&TableInfo],
) -> Result<Vec<Row>, Error> {
    let indexes = tables.iter().map(|table| {
        let (database, name) = (sql::text(database), sql::text(&table.name));
        format!(
            "SELECT {name} AS _og_table, part_name AS _og_part, sum(rows_in_granule) AS _og_rows \
             FROM mergeTreeIndex({database}, {name}) GROUP BY _og_part HAVING _og_rows > 0"
        )
    });
    let counts = tables.iter().map(|table| {
        format!(
            "SELECT {} AS _og_table, toString(_part) AS _og_part, count() AS _og_rows FROM {} GROUP BY _og_part",
            sql::text(&table.name),
            sql::table(database, &table.name),
        )
    });
    let mut parts = match client.fetch(client.over_lake(rows_of(indexes))).await {
        Err(error) if !error.ends_the_run() && !error.is_transient() => {
            client.fetch(client.over_lake(rows_of(counts))).await?
        }
        listed => listed?,
    };
    parts.extend(patches(client, database, tables, &parts).await?);
    Ok(parts)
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
    };
    Ok(patched.into_iter().map(patch).collect())
}

fn rows_of(queries: impl Iterator<Item = String>) -> String {
    let parts = queries.collect::<Vec<_>>().join(" UNION ALL ");
    format!(
        "SELECT _og_table AS table, _og_part AS name, _og_rows AS rows, '' AS checksum FROM ({parts})"
    )
}
