//! What the indexer's user may see: its grants, and row policies that hide rows from it. A hidden
//! tombstone keeps a deleted row in the graph.

use std::collections::BTreeSet;

use ontograph_ontology::counted;
use ontograph_planner::emit::catalog;
use ontograph_planner::emit::doctor::grants::{self, User};
use ontograph_planner::{Cause, Merging};
use serde::Deserialize;

use super::{Examination, Finding, Severity, unless_fatal};
use crate::error::Error;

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
        severity.finding("missing-grant", message, format!("{};", user.grant(grant)))
    };
    let mut findings = Vec::new();

    let on_lake = grants::on_lake(&databases.lake, None);
    if !has_grant(exam, &on_lake).await? && !may_read_each_table(exam).await? {
        findings.push(missing(Severity::Error, &on_lake, "so it cannot read every source"));
    }
    let mut lacking = Vec::new();
    for action in grants::graph_actions(exam.graph.exists()) {
        if !has_grant(exam, &grants::on_database(&[action], &databases.graph)).await? {
            lacking.push(action);
        }
    }
    if !lacking.is_empty() {
        let grant = grants::on_database(&lacking, &databases.graph);
        findings.push(missing(Severity::Error, &grant, "which a run needs"));
    }
    for grant in &grants::on_server(&exam.client.topology, &databases.graph) {
        if !has_grant(exam, grant).await? {
            findings.push(missing(Severity::Error, grant, "which a run needs"));
        }
    }
    let on_parts = grants::ON_PARTS;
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
        if !has_grant(exam, &grants::on_lake(&exam.client.databases.lake, Some(&table))).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn has_grant(exam: &Examination<'_>, grant: &str) -> Result<bool, Error> {
    Ok(exam.client.fetch_column::<u8>(grants::check(grant)).await?.iter().any(|it| *it != 0))
}

async fn current_user(exam: &Examination<'_>) -> Result<User, Error> {
    Ok(exam.client.fetch_column(catalog::access::current_user()).await?.pop().unwrap_or_default())
}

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
    let statement = databases.bind(grants::own_policies());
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
        let message =
            format!("the row policy {name} shows the user {user} only rows where {filter}");
        let finding = Severity::Error.finding("row-policy", message, exemption(&user));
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
    let totals = grants::total_rows(lake, tables.iter().filter(is_local));
    let before: Vec<Size> = exam.client.fetch(&totals).await?;
    let Some(counts) = grants::seen_rows(lake, before.iter().map(|it| &it.table)) else {
        return Ok(Vec::new());
    };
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

fn exemption(user: &User) -> String {
    format!(
        "a run must see every row, tombstones too: let the table's policies pass all rows to {user}, \
         then run `ontograph index --full`"
    )
}

fn unlisted(error: &Error, user: &User) -> Finding {
    let reason = match error.is_denied() {
        true => format!("the user {user} may not read system.row_policies"),
        false => format!("system.row_policies cannot be read ({error})"),
    };
    Severity::Note.finding(
        "not-checked",
        format!("{reason}, so only a policy that hides rows of a MergeTree table now can be found"),
        format!("{};", user.grant(grants::ON_POLICIES)),
    )
}
