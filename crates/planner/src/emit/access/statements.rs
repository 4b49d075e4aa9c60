//! The rules as SQL. Each statement can be run again, and none leaves a view open for a moment.

use std::collections::BTreeSet;

use super::rules::Audience;
use super::{Access, Grant, READER_SETTINGS, Tenant};
use crate::schema::{OWNERS_RIGHTS, PATH};
use sql::Select;

/// Keeps a statement well under the server's limit on its length.
const ROLES_AT_ONCE: usize = 500;

impl Access {
    /// The roles, then the policies, and only then the grants. The views are [opened](Self::open) last.
    pub fn rule_statements(&self) -> Vec<String> {
        let reader = sql::name(self.roles.reader());
        let settings = READER_SETTINGS.map(|(name, value)| format!("{name} = {value} CONST"));
        let mut statements = vec![
            self.create_roles(),
            format!("ALTER ROLE {reader} SETTINGS {}", sql::list(settings)),
        ];
        statements.extend(self.filters().map(|(view, filter)| self.create_policy(view, &filter)));
        let privileges = self.privileges();
        let privileges = match privileges.is_empty() {
            true => "USAGE ON *.*".into(),
            false => privileges.join(",\n"),
        };
        statements
            .push(format!("GRANT\n{}\nTO {reader} WITH REPLACE OPTION", sql::indent(&privileges)));
        statements
    }

    /// Lets readers read a view without a grant on its table. It stays so when a run replaces it.
    pub fn open(&self, view: &str) -> String {
        format!("ALTER TABLE {} MODIFY {OWNERS_RIGHTS}", sql::table(&self.database, view))
    }

    pub fn create_roles(&self) -> String {
        let roles = [self.roles.reader(), self.roles.every_tenant()];
        format!("CREATE ROLE IF NOT EXISTS {}", sql::list(roles.map(sql::name)))
    }

    /// It is restrictive, so that no other policy can widen it.
    pub fn create_policy(&self, table: &str, filter: &str) -> String {
        let (reader, table) = (sql::name(self.roles.reader()), sql::table(&self.database, table));
        format!(
            "CREATE ROW POLICY OR REPLACE {reader} ON {table} AS RESTRICTIVE FOR SELECT USING\n{}\nTO {reader}",
            sql::indent(filter)
        )
    }

    pub fn drop_policy(&self, table: &str) -> String {
        let (reader, table) = (sql::name(self.roles.reader()), sql::table(&self.database, table));
        format!("DROP ROW POLICY IF EXISTS {reader} ON {table}")
    }

    /// What stands between `GRANT` and `TO`, for each view.
    pub fn privileges(&self) -> Vec<String> {
        let privilege = |Grant { view, columns }: Grant<'_>| {
            let columns = columns.map(|it| format!("({})", sql::list(it.iter().map(sql::name))));
            let view = sql::table(&self.database, view);
            format!("SELECT{} ON {view}", columns.unwrap_or_default())
        };
        self.grants().into_iter().map(privilege).collect()
    }

    /// Makes existing users readers of every tenant. A role's settings take effect at login, so the
    /// reader role must be a default one.
    pub fn user_statements(&self, users: &[String]) -> Vec<String> {
        if users.is_empty() {
            return Vec::new();
        }
        let [reader, every] = [self.roles.reader(), self.roles.every_tenant()].map(sql::name);
        let users = sql::list(users.iter().map(sql::name));
        vec![
            format!("GRANT {reader}, {every} TO {users}"),
            format!("SET DEFAULT ROLE {reader} TO {users}"),
        ]
    }

    /// A tenant's role gets the reader role last, so one that has it is complete.
    pub fn tenant_statements(&self, tenants: &[Tenant], users: &[String]) -> Vec<String> {
        let users = sql::list(users.iter().map(sql::name));
        let mut statements = Vec::new();
        for some in tenants.chunks(ROLES_AT_ONCE) {
            let roles = sql::list(some.iter().map(|it| sql::name(self.roles.tenant(*it))));
            statements.push(format!("CREATE ROLE IF NOT EXISTS {roles}"));
            statements.extend((!users.is_empty()).then(|| format!("GRANT {roles} TO {users}")));
            statements.push(format!("GRANT {} TO {roles}", sql::name(self.roles.reader())));
        }
        statements
    }

    /// Selects each `tenant` of the rows stamped `since` or later, and 0 for rows that have none.
    /// A view that `is_read_whole` may show rows that no run has stamped, or at another path.
    pub fn find_tenants(
        &self,
        exists: impl Fn(&str) -> bool,
        is_read_whole: impl Fn(&str) -> bool,
        since: u64,
    ) -> Option<String> {
        let views = self.views.iter().filter(|(name, it)| exists(name) && exists(&it.table));
        let selects = views.filter_map(|(name, view)| {
            let text = match &view.audience {
                Audience::ByPath => format!("substringIndex({PATH}, '/', 1)"),
                Audience::ByColumn { name, .. } => {
                    format!("ifNull(toString({}), '')", sql::name(name))
                }
                Audience::Everyone | Audience::Nobody => return None,
            };
            let rows = match is_read_whole(name) {
                true => Select::from(sql::table(&self.database, name)),
                false => Select::from(sql::table(&self.database, &view.table))
                    .filters((since > 0).then(|| format!("_version >= {since}"))),
            };
            Some(rows.named(format!("DISTINCT toUInt64OrZero({text})"), "_og_tenant").to_string())
        });
        let selects = Vec::from_iter(selects.collect::<BTreeSet<_>>());
        let all = sql::nested(selects.join("\nUNION ALL\n"));
        (!selects.is_empty())
            .then(|| format!("SELECT DISTINCT _og_tenant AS tenant FROM {all} ORDER BY tenant"))
    }
}
