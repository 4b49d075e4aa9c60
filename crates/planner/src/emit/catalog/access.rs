//! The users, roles, grants and row policies that a server really has.

use sql::{Select, nested, system, text, texts};

use crate::emit::access::{Access, Roles};

const GRANTEE: [&str; 2] =
    ["toBool(user_name IS NOT NULL) AS is_user", "coalesce(user_name, role_name) AS name"];

/// Its `name`.
pub fn current_user() -> Select {
    Select::constant().named("currentUser()", "name")
}

/// For each granted `role`: its holder's `is_user` and `name`, and whether it `is_default`.
pub fn memberships() -> Select {
    let role = ["granted_role_name AS role", "toBool(granted_role_is_default) AS is_default"];
    Select::from(system("role_grants")).items(GRANTEE).items(role)
}

/// For each grant: its holder's `is_user` and `name`, `action`, `database`, `table`, `column` and
/// `is_prefix`.
pub fn privileges() -> Select {
    (Select::from(system("grants")).items(GRANTEE).named("toString(access_type)", "action"))
        .items(["database", "table", "column", "toBool(is_wildcard) AS is_prefix"])
        .filter("NOT is_partial_revoke")
}

/// For each policy in the graph: its `table`, whom it `applies_to`, and whether its filter `is_current`.
pub fn policies(access: &Access) -> Select {
    let (tables, filters): (Vec<_>, Vec<_>) = access.filters().unzip();
    // A server reprints a filter, so both sides are compared as it prints them.
    let [found, wanted] = ["select_filter", "filters[indexOf(tables, table)]"]
        .map(|filter| format!("formatQuerySingleLineOrNull(concat('SELECT ', {filter}))"));
    Select::from(system("row_policies"))
        .defining(format!("CAST([{}] AS Array(String))", texts(tables)), "tables")
        .defining(format!("CAST([{}] AS Array(String))", texts(filters)), "filters")
        .items(["table", "apply_to_list AS applies_to"])
        .named(format!("toBool(ifNull({found} = {wanted}, 0))"), "is_current")
        .filter(format!("database = {}", text(&access.database)))
}

/// Whether the server `has_reader_role` `{reader}`, and that role's fixed `settings`. On the engine
/// these are in a profile, named as the role.
pub fn reader_role() -> Select {
    let exists =
        Select::from(system("roles")).item("toBool(count())").filter("name = {reader:String}");
    let settings = Select::from(system("settings_profile_elements"))
        .item("groupArray((ifNull(setting_name, ''), ifNull(value, '')))")
        .filter("(role_name = {reader:String} OR profile_name = {reader:String})")
        .filter("writability = 'CONST'");
    Select::constant().named(nested(exists), "has_reader_role").named(nested(settings), "settings")
}

/// The `name` of each table in `{graph}` that has the policy `{policy}`.
pub fn tables_with_policy() -> Select {
    let tables = Select::from(system("row_policies")).named("table", "name");
    tables.filter("database = {graph:String} AND short_name = {policy:String}")
}

#[derive(Debug, Clone, Copy)]
pub enum Holders {
    Users,
    Roles,
}

/// The `name` of each that holds `{role}`, sorted.
pub fn holders(holders: Holders) -> Select {
    let column = if matches!(holders, Holders::Users) { "user_name" } else { "role_name" };
    let names = Select::from(system("role_grants")).named(column, "name").order_by(["name"]);
    names.filter("granted_role_name = {role:String} AND name IS NOT NULL")
}

/// The session's `roles`, whether it `has_settings`, and a table of `{lake}` or `{graph}` that it
/// reaches `beyond` the views. `system.tables` lists the tables on which its reader has any grant.
pub fn session() -> Select {
    Select::from(system("tables"))
        .items(["currentRoles() AS roles", "toBool(getSetting('readonly') != 0) AS has_settings"])
        .named("groupArray(1)(concat(database, '.', name))", "beyond")
        .filter("database = {lake:String} OR (database = {graph:String} AND engine != 'View')")
}

/// Each user directory's `host`, `name`, `is_replicated` and `is_writable`, in the order in which the
/// server tries them.
pub fn directories() -> Select {
    let is_writable =
        "type NOT IN ('users_xml', 'ldap') AND NOT JSONExtractBool(params, 'readonly')";
    Select::from(system("user_directories"))
        .items(["hostName() AS host", "name", "toBool(type = 'replicated') AS is_replicated"])
        .named(format!("toBool({is_writable})"), "is_writable")
        .order_by(["precedence"])
}

/// The `name` and `storage` of a graph's roles, of its policies, and of its present and new `readers`.
pub fn entities(graph: &str, readers: &[String]) -> [Select; 3] {
    let roles = Roles::of_graph(graph);
    let [graph, reader, every, prefix] =
        [graph.into(), roles.reader(), roles.every_tenant(), roles.tenant_prefix()].map(text);
    let holders = Select::from(system("role_grants")).item("user_name");
    let is_holder = sql::is_in("name", holders.filter(format!("granted_role_name = {every}")));
    let conditions = [
        ("roles", format!("name IN ({reader}, {every}) OR startsWith(name, {prefix})")),
        ("row_policies", format!("database = {graph} AND short_name = {reader}")),
        ("users", format!("has([{}], name) OR {is_holder}", texts(readers))),
    ];
    conditions.map(|(table, condition)| {
        Select::from(system(table)).items(["name", "storage"]).filter(condition).order_by(["name"])
    })
}
