//! The parts of the lake's tables.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::{Merging, sql};
use ontograph_warehouse::Statement;
use serde::Deserialize;

use super::LakeCatalog;
use crate::Error;
use crate::client::Client;
use crate::log::{Part, Snapshot};

const ACCESS_DENIED: u32 = 497;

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
        let query = "
            SELECT table, name, rows, left(hash_of_all_files, 12) AS checksum
            FROM system.parts
            WHERE database = {database:String} AND table IN {tables:Array(String)} AND active AND rows > 0";
        let statement = Statement::new(query)
            .param("database", &self.lake.database)
            .param("tables", format!("[{}]", sql::list(tables.iter().map(sql::text))));
        match client.fetch(statement).await {
            Err(Error::Warehouse(error)) if error.code() == Some(ACCESS_DENIED) => {}
            listed => return listed,
        }
        // Without that grant the tables still name their parts, at the price of counting rows.
        let counted = tables.iter().map(|table| {
            format!(
                "SELECT {} AS _og_table, toString(_part) AS _og_part, count() AS _og_rows FROM {} GROUP BY _og_part",
                sql::text(table),
                sql::table(&self.lake.database, table),
            )
        });
        let counted = counted.collect::<Vec<_>>().join(" UNION ALL ");
        let query = format!(
            "SELECT _og_table AS table, _og_part AS name, _og_rows AS rows, '' AS checksum FROM ({counted})"
        );
        client.fetch(query).await
    }
}
