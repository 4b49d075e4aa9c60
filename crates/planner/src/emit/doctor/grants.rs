//! The privileges that a run needs, each as it would stand in a `GRANT`, and the queries that find
//! what is hidden from its user.

use std::fmt;

use serde::Deserialize;
use sql::{Command, Query, Select, system, text};

use crate::emit::topology::{Delivery, Topology};

pub const ON_PARTS: &str = "SELECT ON system.parts";
pub const ON_POLICIES: &str = "SELECT ON system.row_policies";

const ON_THE_SERVER: [&str; 3] =
    ["TABLE ENGINE ON MergeTree", "TABLE ENGINE ON ReplacingMergeTree", "TABLE ENGINE ON Null"];
const FOR_CLUSTERS: [&str; 2] = ["KILL QUERY ON *.*", "SELECT ON system.processes"];
const FOR_SHARDS: [&str; 2] = ["TABLE ENGINE ON Distributed", "REMOTE ON *.*"];
const FOR_KEEPER: [&str; 2] =
    ["TABLE ENGINE ON ReplicatedMergeTree", "TABLE ENGINE ON ReplicatedReplacingMergeTree"];

/// It is shown between backticks.
#[derive(Debug, Default, Deserialize)]
pub struct User(String);

impl User {
    pub fn grant(&self, privilege: &str) -> Command {
        Command::Grant { privilege: privilege.into(), user: self.0.clone() }
    }
}

impl fmt::Display for User {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&sql::name(&self.0))
    }
}

/// Its `result` is 0 unless the user has the privilege.
pub fn check(privilege: &str) -> Command {
    Command::CheckGrant(privilege.into())
}

pub fn on_database(actions: &[&str], database: &str) -> String {
    format!("{} ON {}.*", sql::list(actions), sql::name(database))
}

/// To read one of its tables, or else all.
pub fn on_lake(lake: &str, table: Option<&str>) -> String {
    table.map_or(on_database(&["SELECT"], lake), |it| format!("SELECT ON {}", sql::table(lake, it)))
}

/// What a run does to the graph's database.
pub fn graph_actions(exists: bool) -> Vec<&'static str> {
    let on_rows = ["SELECT", "INSERT", "ALTER", "OPTIMIZE", "TRUNCATE"].into_iter();
    let on_tables = ["CREATE TABLE", "CREATE VIEW", "DROP TABLE", "DROP VIEW"];
    on_rows.chain((!exists).then_some("CREATE DATABASE")).chain(on_tables).collect()
}

/// What a run needs besides its grants on the lake and the graph.
pub fn on_server(topology: &Topology, graph: &str) -> Vec<String> {
    let sync = on_database(&["SYSTEM SYNC DATABASE REPLICA"], graph);
    let sends_on_cluster = !matches!(
        topology,
        Topology::Single | Topology::Cluster { delivery: Delivery::Direct, .. }
    );
    let groups: [(bool, &[&str]); 7] = [
        (true, &ON_THE_SERVER),
        (topology.shards().is_some(), &FOR_SHARDS),
        (*topology != Topology::Single, &FOR_CLUSTERS),
        (matches!(topology, Topology::Cluster { .. }), &["SELECT ON system.clusters"]),
        (sends_on_cluster, &["CLUSTER ON *.*"]),
        (topology.has_keeper_tables(), &FOR_KEEPER),
        (topology.is_replicated(), &[&sync]),
    ];
    let needed = groups.into_iter().filter(|(is_needed, _)| *is_needed);
    needed.flat_map(|(_, grants)| grants).map(ToString::to_string).collect()
}

/// The `name`, `database`, `table` and `filter` of each row policy in `{lake}` or `{graph}` that
/// applies to this user. Permissive policies add up, so one that lets all pass voids the rest.
pub fn own_policies() -> Select {
    let is_void = "max(lets_all_pass AND NOT is_restrictive) OVER (PARTITION BY database, table)";
    Select::from(system("row_policies"))
        .defining("arrayPushBack(enabledRoles(), currentUser())", "names")
        .defining("select_filter IN ('1', 'true')", "lets_all_pass")
        .items(["name", "database", "table", "assumeNotNull(select_filter) AS filter"])
        .filter("database IN ({lake:String}, {graph:String}) AND select_filter IS NOT NULL")
        .filter(
            "(apply_to_all OR hasAny(apply_to_list, names)) AND NOT hasAny(apply_to_except, names)",
        )
        .qualify(format!("NOT lets_all_pass AND (is_restrictive OR NOT {is_void})"))
        .order_by(["name"])
}

/// Each `table` and all its `rows`, hidden or not.
pub fn total_rows<'a>(lake: &str, tables: impl Iterator<Item = &'a String>) -> Select {
    // A table that takes lightweight updates counts its patches too.
    (Select::from(system("tables")).items(["name AS table", "assumeNotNull(total_rows) AS rows"]))
        .filter(format!("database = {} AND has([{}], name)", text(lake), sql::texts(tables)))
        .filter("total_rows > 0 AND NOT match(create_table_query, 'enable_block_offset_column')")
        .order_by(["name"])
}

/// Each `table` and the `rows` that this user sees.
pub fn seen_rows<'a>(lake: &str, tables: impl Iterator<Item = &'a String>) -> Option<Query> {
    sql::try_union(tables.map(|table| {
        let rows = Select::from(sql::table(lake, table)).item(1);
        Select::from(rows).named(text(table), "table").named("count()", "rows")
    }))
}
