//! The rules as SQL. Each statement can be run again, and none leaves a view unguarded for a
//! moment.

use std::collections::BTreeSet;

use sql::{Alteration, Command, Insert, Select, SelectPrivilege, union};

use super::rules::Audience;
use super::{Access, Grant, READER_SETTINGS, Tenant};
use crate::names::TRIAL_TABLE;
use crate::schema::PATH;

/// Keeps a statement well under the server's limit on its length.
const ROLES_AT_ONCE: usize = 500;

/// The roles, then the policies, and only then the grants. The views are [opened](open_view) last.
pub fn apply_rules(access: &Access) -> Vec<Command> {
    let role = access.roles.reader();
    let settings = READER_SETTINGS.map(|(name, value)| (name, value.to_string())).into();
    let mut commands =
        vec![create_roles(access), Command::FixSettings { role: role.clone(), settings }];
    commands.extend(access.filters().map(|(view, filter)| create_policy(access, view, filter)));
    commands.push(Command::ReplaceGrants { role, privileges: privileges(access) });
    commands
}

/// Lets readers read a view without a grant on its table. It stays so when a run replaces it.
pub fn open_view(access: &Access, view: &str) -> Command {
    Command::alter(sql::table(&access.database, view), Alteration::ReadAsDefiner)
}

pub fn create_roles(access: &Access) -> Command {
    Command::CreateRoles(vec![access.roles.reader(), access.roles.every_tenant()])
}

/// It is restrictive, so that no other policy can widen it.
fn create_policy(access: &Access, table: &str, condition: String) -> Command {
    let table = sql::table(&access.database, table);
    Command::CreateRowPolicy { role: access.roles.reader(), table, condition }
}

pub fn drop_policy(access: &Access, table: &str) -> Command {
    let table = sql::table(&access.database, table);
    Command::DropRowPolicy { role: access.roles.reader(), table }
}

/// Puts a row into the trial table, and gives that a policy which shows readers nothing.
pub fn start_trial(access: &Access) -> (Insert, Command) {
    let table = sql::table(&access.database, TRIAL_TABLE);
    let fill = Insert::by_position(&table, Select::constant().item(1));
    (fill, create_policy(access, TRIAL_TABLE, "0".into()))
}

/// Whether the trial table `has_row` for this user, and whether this server `has_policy` for it.
pub fn read_trial(graph: &str) -> Select {
    let of_table =
        format!("database = {} AND table = {}", sql::text(graph), sql::text(TRIAL_TABLE));
    let policy = Select::from(sql::system("row_policies")).item("toBool(count())").filter(of_table);
    let rows = Select::from(sql::table(graph, TRIAL_TABLE)).named("toBool(count())", "has_row");
    rows.named(sql::nested(policy), "has_policy").filter("one = 1")
}

/// What the reader role is granted.
pub fn privileges(access: &Access) -> Vec<SelectPrivilege> {
    let privilege = |Grant { view, columns }: Grant<'_>| SelectPrivilege {
        table: sql::table(&access.database, view),
        columns: columns.map(<[_]>::to_vec),
    };
    access.grants().into_iter().map(privilege).collect()
}

/// Makes existing users readers of every tenant. A role's settings take effect at login, so the
/// reader role must be a default one.
pub fn add_users(access: &Access, users: &[String]) -> Vec<Command> {
    if users.is_empty() {
        return Vec::new();
    }
    let roles = vec![access.roles.reader(), access.roles.every_tenant()];
    vec![
        Command::GrantRoles { roles, to: users.to_vec() },
        Command::SetDefaultRole { role: access.roles.reader(), users: users.to_vec() },
    ]
}

/// A tenant's role gets the reader role last, so one that has it is complete.
pub fn add_tenants(access: &Access, tenants: &[Tenant], users: &[String]) -> Vec<Command> {
    let mut commands = Vec::new();
    for some in tenants.chunks(ROLES_AT_ONCE) {
        let roles: Vec<_> = some.iter().map(|tenant| access.roles.tenant(tenant)).collect();
        commands.push(Command::CreateRoles(roles.clone()));
        if !users.is_empty() {
            commands.push(Command::GrantRoles { roles: roles.clone(), to: users.to_vec() });
        }
        commands.push(Command::GrantRoles { roles: vec![access.roles.reader()], to: roles });
    }
    commands
}

/// Selects each `tenant` of the rows stamped `since` or later, and for rows that have none, text that is no tenant.
/// A view that `is_read_whole` may show rows that no run has stamped, or at another path.
pub fn find_tenants(
    access: &Access,
    exists: impl Fn(&str) -> bool,
    is_read_whole: impl Fn(&str) -> bool,
    since: u64,
) -> Option<Select> {
    let views = access.views.iter().filter(|(name, it)| exists(name) && exists(&it.table));
    let scans = views.filter_map(|(name, view)| {
        let tenant = match &view.audience {
            Audience::ByPath => format!("decodeURLComponent(substringIndex({PATH}, '/', 1))"),
            Audience::ByColumn { name, .. } if view.has_integer_tenant => {
                format!("toString(toUInt64(ifNull({}, 0)))", sql::name(name))
            }
            Audience::ByColumn { name, .. } => format!("ifNull(toString({}), '')", sql::name(name)),
            Audience::Everyone | Audience::Nobody => return None,
        };
        Some(if is_read_whole(name) { (tenant, name, 0) } else { (tenant, &view.table, since) })
    });
    // Several views can read one table.
    let scans: BTreeSet<_> = scans.collect();
    let selects = scans.iter().map(|(tenant, table, since)| {
        Select::from(sql::table(&access.database, table))
            .distinct()
            .named(format!("toValidUTF8({tenant})"), "_og_tenant")
            .filters((*since > 0).then(|| format!("_version >= {since}")))
    });
    let tenants = Select::from(union(selects)).distinct().named("_og_tenant", "tenant");
    (!scans.is_empty()).then(|| tenants.order_by(["tenant"]))
}
