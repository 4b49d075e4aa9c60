//! What the indexer's user may see: its grants, and row policies that hide rows from it. A hidden
//! tombstone keeps a deleted row in the graph.

use std::collections::BTreeSet;

use ontograph_planner::{Cause, Delivery, Merging, Topology};
use ontograph_warehouse::Statement;
use serde::Deserialize;

use super::{Examination, Finding, Severity, unless_fatal};
use crate::error::Error;
use crate::util::counted;

const ON_THE_GRAPH: [&str; 10] = [
    "SELECT",
    "INSERT",
    "ALTER",
    "OPTIMIZE",
    "TRUNCATE",
    CREATE_DATABASE,
    "CREATE TABLE",
    "CREATE VIEW",
    "DROP TABLE",
    "DROP VIEW",
];
const CREATE_DATABASE: &str = "CREATE DATABASE";
const ON_THE_SERVER: [&str; 3] =
    ["TABLE ENGINE ON MergeTree", "TABLE ENGINE ON ReplacingMergeTree", "TABLE ENGINE ON Null"];
const FOR_CLUSTERS: [&str; 2] = ["KILL QUERY ON *.*", "SELECT ON system.processes"];
const FOR_SHARDS: [&str; 2] = ["TABLE ENGINE ON Distributed", "REMOTE ON *.*"];
const FOR_KEEPER: [&str; 2] =
    ["TABLE ENGINE ON ReplicatedMergeTree", "TABLE ENGINE ON ReplicatedReplacingMergeTree"];

/// What a run needs besides its grants on the lake and the graph. `graph` is quoted.
fn server_grants(topology: &Topology, graph: &str) -> Vec<String> {
    let sync = format!("SYSTEM SYNC DATABASE REPLICA ON {graph}.*");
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

pub(super) async fn check_grants(
    exam: &Examination<'_>,
    findings: &mut Vec<Finding>,
) -> Result<(), Error> {
    let found = unless_fatal(missing_grants(exam).await)?.unwrap_or_else(|error| {
        let message = format!("the grants were not checked: {error}");
        let help = "compare `SHOW GRANTS` with those that docs/install.md lists";
        vec![Severity::Warning.finding("not-checked", message, help)]
    });
    findings.extend(found);
    Ok(())
}

async fn missing_grants(exam: &Examination<'_>) -> Result<Vec<Finding>, Error> {
    let (databases, user) = (&exam.client.databases, current_user(exam).await?);
    let missing = |severity: Severity, grant: &str, effect: &str| {
        let message = format!("the user {user} lacks {grant}, {effect}");
        severity.finding("missing-grant", message, format!("GRANT {grant} TO {user};"))
    };
    let mut findings = Vec::new();

    let on_lake = format!("SELECT ON {}.*", sql::name(&databases.lake));
    if !has_grant(exam, &on_lake).await? && !may_read_each_table(exam).await? {
        findings.push(missing(Severity::Error, &on_lake, "so it cannot read every source"));
    }
    let mut lacking = Vec::new();
    let graph = sql::name(&databases.graph);
    for privilege in ON_THE_GRAPH {
        let is_needed = privilege != CREATE_DATABASE || !exam.graph.exists();
        if is_needed && !has_grant(exam, &format!("{privilege} ON {graph}.*")).await? {
            lacking.push(privilege);
        }
    }
    if !lacking.is_empty() {
        let grant = format!("{} ON {graph}.*", sql::list(lacking));
        findings.push(missing(Severity::Error, &grant, "which a run needs"));
    }
    for grant in &server_grants(&exam.client.topology, &graph) {
        if !has_grant(exam, grant).await? {
            findings.push(missing(Severity::Error, grant, "which a run needs"));
        }
    }
    let on_parts = "SELECT ON system.parts";
    if !has_grant(exam, on_parts).await? {
        findings.push(missing(Severity::Note, on_parts, "so a run asks each table for its parts"));
    }
    Ok(findings)
}

/// Grants on single tables will do. A table that is not granted looks like a missing one.
async fn may_read_each_table(exam: &Examination<'_>) -> Result<bool, Error> {
    let mut causes = exam.plan.unplanned.iter().map(|it| &it.problem.cause);
    if causes.any(|it| matches!(it, Cause::MissingTable { .. } | Cause::MissingColumn { .. })) {
        return Ok(false);
    }
    for table in exam.tables() {
        let table = sql::table(&exam.client.databases.lake, table);
        if !has_grant(exam, &format!("SELECT ON {table}")).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn has_grant(exam: &Examination<'_>, grant: &str) -> Result<bool, Error> {
    #[derive(Deserialize)]
    struct Answer {
        result: u8,
    }
    let answers: Vec<Answer> = exam.client.fetch(format!("CHECK GRANT {grant}")).await?;
    Ok(answers.iter().any(|answer| answer.result != 0))
}

/// Quoted.
async fn current_user(exam: &Examination<'_>) -> Result<String, Error> {
    #[derive(Deserialize)]
    struct User {
        name: String,
    }
    let users: Vec<User> = exam.client.fetch("SELECT currentUser() AS name").await?;
    Ok(users.iter().map(|user| sql::name(&user.name)).collect())
}

/// The row policies that apply to this user. Permissive policies add up, so one that lets all pass voids the rest.
const POLICIES: &str = "
    WITH
        arrayPushBack(enabledRoles(), currentUser()) AS names,
        select_filter IN ('1', 'true') AS lets_all_pass
    SELECT name, database, table, assumeNotNull(select_filter) AS filter
    FROM system.row_policies
    WHERE database IN ({lake:String}, {graph:String}) AND select_filter IS NOT NULL
        AND (apply_to_all OR hasAny(apply_to_list, names)) AND NOT hasAny(apply_to_except, names)
    QUALIFY NOT lets_all_pass
        AND (is_restrictive OR NOT max(lets_all_pass AND NOT is_restrictive) OVER (PARTITION BY database, table))
    ORDER BY name";

#[derive(Deserialize)]
struct Policy {
    name: String,
    database: String,
    /// Empty for a policy on the whole database.
    table: String,
    filter: String,
}

#[derive(Deserialize, PartialEq)]
struct Size {
    table: String,
    rows: u64,
}

pub(super) async fn check_policies(
    exam: &Examination<'_>,
    findings: &mut Vec<Finding>,
) -> Result<(), Error> {
    let (databases, user) = (&exam.client.databases, current_user(exam).await?);
    let mut tables = exam.tables();
    let statement =
        Statement::new(POLICIES).param("lake", &databases.lake).param("graph", &databases.graph);
    let policies: Vec<Policy> = match unless_fatal(exam.client.fetch(statement).await)? {
        Ok(policies) => policies,
        Err(error) => {
            findings.push(unlisted(&error, &user));
            Vec::new()
        }
    };
    let read = tables.clone();
    for Policy { name, database, table, filter } in policies {
        let is_on_a_source = database == databases.lake && read.contains(&table);
        if !is_on_a_source && database == databases.lake && !table.is_empty() {
            continue;
        }
        let finding = Severity::Error.finding(
            "row-policy",
            format!("the row policy {name} shows the user {user} only rows where {filter}"),
            exemption(&user),
        );
        if is_on_a_source {
            tables.remove(&table);
        }
        findings.push(if is_on_a_source { finding.of_table(table) } else { finding });
    }
    // A table that cannot be read is reported with its source.
    for (table, hidden) in unless_fatal(hidden_rows(exam, &tables).await)?.unwrap_or_default() {
        let message = format!(
            "`{table}` holds {} that the user {user} cannot see, which may be tombstones",
            counted(hidden, "row")
        );
        let finding = Severity::Error.finding("row-policy", message, exemption(&user));
        findings.push(finding.of_table(table));
    }
    Ok(())
}

/// A policy hides rows and not their total. So this needs no grant, and also finds a server that
/// shows nothing to a user whom a table's policies do not name.
async fn hidden_rows(
    exam: &Examination<'_>,
    tables: &BTreeSet<String>,
) -> Result<Vec<(String, u64)>, Error> {
    let lake = &exam.client.databases.lake;
    let is_local = |name: &&String| {
        exam.lake.lake.tables.get(*name).is_some_and(|it| it.merging() != Merging::Unknown)
    };
    let names = sql::list(tables.iter().filter(is_local).map(sql::text));
    // A table that takes lightweight updates counts its patches too.
    let totals = format!(
        "SELECT name AS table, assumeNotNull(total_rows) AS rows FROM system.tables \
         WHERE database = {} AND has([{names}], name) AND total_rows > 0 \
             AND NOT match(create_table_query, 'enable_block_offset_column') ORDER BY name",
        sql::text(lake)
    );
    let before: Vec<Size> = exam.client.fetch(totals.clone()).await?;
    let counts = before.iter().map(|Size { table, .. }| {
        let (name, table) = (sql::text(table), sql::table(lake, table));
        format!("SELECT {name} AS table, count() AS rows FROM (SELECT 1 FROM {table})")
    });
    let counts = counts.collect::<Vec<_>>().join(" UNION ALL ");
    if counts.is_empty() {
        return Ok(Vec::new());
    }
    let counts = exam.client.over_lake(counts).setting("apply_deleted_mask", 0);
    let seen: Vec<Size> = exam.client.fetch(counts).await?;
    let after: Vec<Size> = exam.client.fetch(totals).await?;
    let hidden = before.iter().filter_map(|Size { table, rows }| {
        let rows_in = |sizes: &[Size]| Some(sizes.iter().find(|it| it.table == *table)?.rows);
        // A merge meanwhile takes rows away too, but then from the total as well.
        let hidden = rows_in(&after).filter(|after| after == rows)?.checked_sub(rows_in(&seen)?)?;
        (hidden > 0).then(|| (table.clone(), hidden))
    });
    Ok(hidden.collect())
}

fn exemption(user: &str) -> String {
    format!(
        "a run must see every row, tombstones too: let the table's policies pass all rows to {user}, \
         then run `ontograph index --full`"
    )
}

fn unlisted(error: &Error, user: &str) -> Finding {
    let reason = match error.is_denied() {
        true => format!("the user {user} may not read system.row_policies"),
        false => format!("system.row_policies cannot be read ({error})"),
    };
    Severity::Note.finding(
        "not-checked",
        format!("{reason}, so only a policy that hides rows of a MergeTree table now can be found"),
        format!("GRANT SELECT ON system.row_policies TO {user};"),
    )
}
