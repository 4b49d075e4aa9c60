//! The user's grants.

use ontograph_planner::{Cause, Delivery, Topology};
use serde::Deserialize;

use super::{Examination, Finding, Severity, unless_fatal};
use crate::error::Error;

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
pub(super) async fn current_user(exam: &Examination<'_>) -> Result<String, Error> {
    #[derive(Deserialize)]
    struct User {
        name: String,
    }
    let users: Vec<User> = exam.client.fetch("SELECT currentUser() AS name").await?;
    Ok(users.iter().map(|user| sql::name(&user.name)).collect())
}
