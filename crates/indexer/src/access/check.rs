//! Compares what a server has with the rules.

use std::collections::BTreeSet;
use std::fmt;

use ontograph_planner::{Access, Grant, READER_SETTINGS, Tenant};

use super::actual::{ActualAccess, Grantee, Privilege};
use super::{current_access, replicas, require_reader_settings};
use crate::client::Databases;
use crate::error::Error;
use crate::spec::GraphSpec;
use crate::store::GraphCatalog;

/// Something that is not as the rules say.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct AccessFinding {
    /// `view`, `role`, `user`, `tenant`, `policy` or `server`.
    pub kind: &'static str,
    pub name: String,
    pub problem: String,
}

impl fmt::Display for AccessFinding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} `{}` {}", self.kind, self.name, self.problem)
    }
}

pub(crate) async fn check_access(spec: &GraphSpec) -> Result<Vec<AccessFinding>, Error> {
    let client = spec.client();
    require_reader_settings(&spec.warehouse).await?;
    let graph = GraphCatalog::read(&client).await?;
    let shown = current_access(spec, &client, &graph).await?;
    let (access, tenants) = (&shown.access, shown.tenants(&client, &graph, 0).await?);
    let actual = ActualAccess::read(&client, access).await?;
    // Unless the replicas share their access, this server's says nothing of the others'.
    let mut found = replicas::findings(&client, &[]).await?;
    found.extend(findings(&actual, access, &tenants, &spec.databases));
    let closed =
        access.views().filter(|view| graph.tables.get(*view).is_some_and(|it| !it.is_open));
    found.extend(closed.map(|view| AccessFinding {
        kind: "view",
        name: view.into(),
        problem: "does not read with its definer's rights, which readers need".into(),
    }));
    Ok(found)
}

pub(super) fn findings(
    actual: &ActualAccess,
    access: &Access,
    tenants: &[Tenant],
    databases: &Databases,
) -> Vec<AccessFinding> {
    let mut found = BTreeSet::new();
    let mut report = |kind, name: &str, problem: &str| {
        found.insert(AccessFinding { kind, name: name.into(), problem: problem.into() });
    };
    let (reader, grants) = (access.roles.reader(), access.grants());
    let mut readers = actual.held_roles();
    readers.retain(|_, roles| roles.contains(reader.as_str()));
    let users: Vec<_> = readers.keys().filter(|it| it.is_user).map(|it| &it.name).collect();
    let reading_roles: BTreeSet<_> = (readers.keys().filter(|it| !it.is_user))
        .map(|it| it.name.as_str())
        .chain([reader.as_str()])
        .collect();

    let has_setting = |(name, value): &(&str, u8)| {
        let same = |text: &str| text == value.to_string() || text == (*value == 1).to_string();
        actual.reader_role.settings.iter().any(|(other, text)| other == name && same(text))
    };
    if !actual.reader_role.has_reader_role {
        report("role", &reader, "does not exist");
    } else if let Some((name, value)) = READER_SETTINGS.iter().find(|it| !has_setting(it)) {
        report("role", &reader, &format!("does not fix the setting {name} at {value}"));
    }

    for view in access.views() {
        let policies = || actual.policies.iter().filter(|it| it.table == view);
        // The engine has policies for users only.
        let covers =
            |name: &String| policies().any(|it| it.is_current && it.applies_to.contains(name));
        if policies().next().is_none() {
            report("view", view, "has no row policy");
        } else if !covers(&reader) && (users.is_empty() || !users.iter().all(|it| covers(it))) {
            report("view", view, "lacks the ontology's row filter for some reader");
        }
    }
    let own = Grantee { is_user: false, name: reader.clone() };
    let granted: Vec<_> = actual.privileges.iter().filter(|it| it.holder == own).collect();
    for grant in grants.iter().filter(|_| actual.reader_role.has_reader_role) {
        if !is_granted(grant, &granted, &access.database) {
            report("view", grant.view, "is not granted to readers");
        }
    }
    for tenant in tenants {
        if !reading_roles.contains(access.roles.tenant(tenant).as_str()) {
            report("tenant", &tenant.to_string(), "has no role");
        }
    }

    // A reader can activate any role that it holds, so all of them count.
    let reachable: BTreeSet<_> = readers.values().flatten().chain(&reading_roles).collect();
    for privilege in &actual.privileges {
        let Grantee { is_user, name } = &privilege.holder;
        let is_readers =
            if *is_user { users.contains(&name) } else { reachable.contains(&name.as_str()) };
        if is_readers && is_excess(privilege, &grants, databases) {
            let problem = format!("gives a reader {}", describe(privilege));
            report(if *is_user { "user" } else { "role" }, name, &problem);
        }
    }
    for user in users {
        let mut roles =
            actual.memberships.iter().filter(|it| it.holder.is_user && it.holder.name == *user);
        if !roles.any(|it| it.is_default && reading_roles.contains(it.role.as_str())) {
            let problem = format!("lacks `{reader}` as a default role, and so its settings");
            report("user", user, &problem);
        }
    }
    found.into_iter().collect()
}

fn is_granted(grant: &Grant<'_>, privileges: &[&Privilege], graph: &str) -> bool {
    let has = |column: Option<&String>| {
        privileges.iter().any(|it| {
            selects(it, graph, grant.view) && (it.column.is_none() || it.column.as_ref() == column)
        })
    };
    grant.columns.map_or_else(|| has(None), |columns| columns.iter().all(|it| has(Some(it))))
}

fn selects(privilege: &Privilege, graph: &str, table: &str) -> bool {
    privilege.action == Grant::ACTION
        && !privilege.is_prefix
        && privilege.database.as_deref() == Some(graph)
        && privilege.table.as_deref() == Some(table)
}

/// Other databases are not our concern, except `system`, whose logs hold every tenant's queries.
fn is_excess(privilege: &Privilege, grants: &[Grant<'_>], databases: &Databases) -> bool {
    let reaches = |database: &str| match &privilege.database {
        Some(prefix) if privilege.is_prefix && privilege.table.is_none() => {
            database.starts_with(prefix)
        }
        Some(name) => name == database,
        None => true,
    };
    let allows = |grant: &Grant<'_>| {
        let is_listed = |columns: &[String]| privilege.column.iter().any(|it| columns.contains(it));
        selects(privilege, &databases.graph, grant.view) && grant.columns.is_none_or(is_listed)
    };
    [&databases.graph, &databases.lake, "system"].into_iter().any(reaches)
        && !grants.iter().any(allows)
}

fn describe(privilege: &Privilege) -> String {
    let Privilege { action, database, table, column, is_prefix, .. } = privilege;
    let star = if *is_prefix { "*" } else { "" };
    match (database, table, column) {
        (None, ..) => format!("{action} ON *.*"),
        (Some(database), None, _) => format!("{action} ON {database}{star}.*"),
        (Some(database), Some(table), None) => format!("{action} ON {database}.{table}{star}"),
        (Some(database), Some(table), Some(column)) => {
            format!("{action}({column}) ON {database}.{table}")
        }
    }
}
