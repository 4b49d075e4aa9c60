//! The roles, grants and policies that a server really has.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::Access;
use ontograph_warehouse::Statement;
use serde::Deserialize;

use crate::client::Client;
use crate::error::Error;

#[derive(Debug)]
pub(super) struct ActualAccess {
    pub memberships: Vec<Membership>,
    pub privileges: Vec<Privilege>,
    /// Those in the graph's database.
    pub policies: Vec<Policy>,
    pub reader_role: ReaderRole,
}

/// A user and a role may share a name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(super) struct Grantee {
    pub is_user: bool,
    pub name: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Membership {
    #[serde(flatten)]
    pub holder: Grantee,
    pub role: String,
    pub is_default: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Privilege {
    #[serde(flatten)]
    pub holder: Grantee,
    pub action: String,
    pub database: Option<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    /// The last name given is a prefix.
    pub is_prefix: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Policy {
    pub table: String,
    /// Whether its filter is the one that the rules give its table.
    pub is_current: bool,
    pub applies_to: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct ReaderRole {
    pub has_reader_role: bool,
    /// The reader role's, as far as they cannot be changed.
    pub settings: Vec<(String, String)>,
}

const GRANTEE: &str =
    "toBool(user_name IS NOT NULL) AS is_user, coalesce(user_name, role_name) AS name";

/// On the engine the settings are in a profile, named as the role.
const READER_ROLE: &str = "
    SELECT
        (SELECT toBool(count()) FROM system.roles WHERE name = {reader:String}) AS has_reader_role,
        (
            SELECT groupArray((ifNull(setting_name, ''), ifNull(value, '')))
            FROM system.settings_profile_elements
            WHERE (role_name = {reader:String} OR profile_name = {reader:String}) AND writability = 'CONST'
        ) AS settings";

impl ActualAccess {
    pub async fn read(client: &Client, access: &Access) -> Result<Self, Error> {
        let memberships = format!(
            "SELECT {GRANTEE}, granted_role_name AS role, toBool(granted_role_is_default) AS is_default \
             FROM system.role_grants"
        );
        let privileges = format!(
            "SELECT {GRANTEE}, toString(access_type) AS action, database, table, column, \
                 toBool(is_wildcard) AS is_prefix \
             FROM system.grants WHERE NOT is_partial_revoke"
        );
        // A server reprints a filter, so both sides are compared as it prints them.
        let (tables, filters): (Vec<_>, Vec<_>) = access.filters().unzip();
        let (tables, filters) =
            (sql::list(tables.iter().map(sql::text)), sql::list(filters.iter().map(sql::text)));
        let policies = format!(
            "WITH CAST([{tables}] AS Array(String)) AS tables, CAST([{filters}] AS Array(String)) AS filters
            SELECT table, apply_to_list AS applies_to, toBool(ifNull(
                formatQuerySingleLineOrNull(concat('SELECT ', select_filter))
                    = formatQuerySingleLineOrNull(concat('SELECT ', filters[indexOf(tables, table)])),
                0)) AS is_current
            FROM system.row_policies WHERE database = {}",
            sql::text(&access.database)
        );
        let reader_role = Statement::new(READER_ROLE).param("reader", access.roles.reader());
        let (memberships, privileges, policies, mut reader_role) = tokio::try_join!(
            client.fetch(memberships),
            client.fetch(privileges),
            client.fetch(policies),
            client.fetch(reader_role),
        )?;
        Ok(Self {
            memberships,
            privileges,
            policies,
            reader_role: reader_role.pop().unwrap_or_default(),
        })
    }

    /// The roles to which `role` is granted directly.
    pub fn roles_holding(&self, role: &str) -> impl Iterator<Item = &str> {
        let holders = self.memberships.iter().filter(move |it| it.role == role);
        holders.filter(|it| !it.holder.is_user).map(|it| it.holder.name.as_str())
    }

    /// Each holder of a role, with all that it holds directly or through other roles.
    pub fn held_roles(&self) -> BTreeMap<&Grantee, BTreeSet<&str>> {
        let mut direct: BTreeMap<&Grantee, Vec<&str>> = BTreeMap::new();
        for membership in &self.memberships {
            direct.entry(&membership.holder).or_default().push(&membership.role);
        }
        let closure = |roles: &Vec<_>| {
            let (mut held, mut waiting) = (BTreeSet::new(), roles.clone());
            while let Some(role) = waiting.pop() {
                if held.insert(role) {
                    let role = Grantee { is_user: false, name: String::from(role) };
                    waiting.extend(direct.get(&role).into_iter().flatten().copied());
                }
            }
            held
        };
        direct.iter().map(|(holder, roles)| (*holder, closure(roles))).collect()
    }
}
