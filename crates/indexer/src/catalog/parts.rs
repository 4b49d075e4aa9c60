//! The parts of the lake's tables.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::{Merging, sql};
use serde::Deserialize;

use super::LakeCatalog;
use crate::Error;
use crate::client::Client;
use crate::log::{Part, Snapshot};

#[derive(Deserialize)]
struct Row {
    table: String,
    name: String,
    rows: u64,
    checksum: String,
}

impl LakeCatalog {
    /// One for each of these tables that exists and shows its parts.
    pub async fn snapshots(
        &self,
        client: &Client,
        tables: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, Snapshot>, Error> {
        let mut snapshots = BTreeMap::new();
        for name in tables {
            if let (Some(table), Some(facts)) = (self.lake.tables.get(name), self.facts.get(name))
                && table.merging() != Merging::Unknown
            {
                let (identity, server_start) = (facts.identity.clone(), self.server_start);
                snapshots
                    .insert(name.clone(), Snapshot { identity, server_start, parts: Vec::new() });
            }
        }
        if snapshots.is_empty() {
            return Ok(snapshots);
        }
        for Row { table, name, rows, checksum } in
            self.parts(client, snapshots.keys().collect()).await?
        {
            match (Part::parse(&name, rows, checksum), snapshots.get_mut(&table)) {
                (Some(part), Some(snapshot)) => snapshot.parts.push(part),
                // A name that we cannot read leaves the table to be compared as a view is.
                _ => drop(snapshots.remove(&table)),
            }
        }
        for snapshot in snapshots.values_mut() {
            snapshot.parts.sort_by(|a, b| (&a.partition, a.first).cmp(&(&b.partition, b.first)));
        }
        Ok(snapshots)
    }

    async fn parts(&self, client: &Client, tables: Vec<&String>) -> Result<Vec<Row>, Error> {
        // The names are in the text, since a URL has no room for many.
        let query = format!(
            "SELECT table, name, rows, left(hash_of_all_files, 12) AS checksum FROM system.parts \
             WHERE database = {} AND table IN ({}) AND active AND rows > 0",
            sql::text(&self.lake.database),
            sql::list(tables.iter().map(sql::text)),
        );
        match client.fetch(client.over_lake(query)).await {
            Err(error) if error.is_denied() => {}
            listed => return listed,
        }
        // Without that grant a table's index names its parts. So do its rows, at a higher price.
        let indexes = tables.iter().map(|table| {
            let (database, name) = (sql::text(&self.lake.database), sql::text(table));
            format!(
                "SELECT {name} AS _og_table, part_name AS _og_part, sum(rows_in_granule) AS _og_rows \
                 FROM mergeTreeIndex({database}, {name}) GROUP BY _og_part HAVING _og_rows > 0"
            )
        });
        let counts = tables.iter().map(|table| {
            format!(
                "SELECT {} AS _og_table, toString(_part) AS _og_part, count() AS _og_rows FROM {} GROUP BY _og_part",
                sql::text(table),
                sql::table(&self.lake.database, table),
            )
        });
        let mut parts = match client.fetch(client.over_lake(rows_of(indexes))).await {
            Err(error) if !error.ends_the_run() && !error.is_transient() => {
                client.fetch(client.over_lake(rows_of(counts))).await?
            }
            listed => listed?,
        };
        let patches: Vec<_> = tables.iter().filter_map(|it| self.patches(it, &parts)).collect();
        parts.extend(patches);
        Ok(parts)
    }

    /// Only `system.parts` lists what a lightweight `UPDATE` writes, but a table's total counts it.
    fn patches(&self, table: &str, listed: &[Row]) -> Option<Row> {
        let total = self.facts.get(table)?.rows_with_patches?;
        let listed: u64 = listed.iter().filter(|it| it.table == table).map(|it| it.rows).sum();
        let rows = total.checked_sub(listed).filter(|rows| *rows > 0)?;
        Some(Row {
            table: table.into(),
            name: "patch-all_0_0_0".into(),
            rows,
            checksum: String::new(),
        })
    }
}

fn rows_of(queries: impl Iterator<Item = String>) -> String {
    let parts = queries.collect::<Vec<_>>().join(" UNION ALL ");
    format!(
        "SELECT _og_table AS table, _og_part AS name, _og_rows AS rows, '' AS checksum FROM ({parts})"
    )
}
