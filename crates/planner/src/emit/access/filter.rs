//! The condition on the rows that a reader sees. It serves every tenant, since it takes the tenant
//! from the name of the reader's role.

use sql::Select;

use super::roles::Roles;
use super::rules::Audience;
use super::views::ViewRule;
use crate::lake::DataType;
use crate::schema::{PATH, tenant};

/// A reader cannot change these.
pub const READER_SETTINGS: [(&str, u8); 8] = [
    // 2 forbids writing, and unlike 1 lets a client choose its formats and limits.
    ("readonly", 2),
    // Without it a reader's condition is tried before the policy, and its errors quote other rows.
    ("enable_analyzer", 1),
    // These keep superseded rows out of sight, which may be another tenant's by now.
    ("apply_row_policy_after_final", 1),
    ("apply_prewhere_after_final", 1),
    ("use_skip_indexes_if_final_exact_mode", 1),
    // These would send a reader's subquery to another server, where no policy holds.
    ("allow_push_predicate_ast_for_distributed_subqueries", 0),
    ("allow_experimental_parallel_reading_from_replicas", 0),
    ("serialize_query_plan", 0),
];

const OUT_OF_DATE: &str = "the rules for tenants have changed; run `ontograph access apply`";
const OTHER_SETTINGS: &str = "a tenant cannot read the graph with these settings";

/// A digest of the view's rule, for its comment. A policy lets rows pass only while it finds its
/// own seal there, so a policy from an earlier rule shows nothing.
pub(super) fn seal(view: &ViewRule, roles: &Roles) -> String {
    let rule = [is_readers_row(view, roles)].into_iter().chain(view.hidden.iter().cloned());
    format!("rule {}", crate::digest::digest(rule))
}

/// All but the test of the row is constant within a query, so the primary key still applies.
pub(super) fn filter(database: &str, name: &str, view: &ViewRule, roles: &Roles) -> String {
    // ClickHouse lets a subquery's SETTINGS clause override a role's constraints. A further filter
    // would be run with the rights of the view's owner.
    let settings = READER_SETTINGS.iter().skip(1);
    let mut settings: Vec<_> =
        settings.map(|(name, it)| format!("getSetting({}) = {it}", sql::text(name))).collect();
    settings.push("toString(getSetting('additional_table_filters')) = '{}'".into());
    let checks = format!(
        "throwIf(count() = 0, {})\n+ throwIf(NOT ({}), {})",
        sql::text(OUT_OF_DATE),
        settings.join("\nAND "),
        sql::text(OTHER_SETTINGS),
    );
    // A scalar subquery is run before the view's own query is even planned.
    let guard = Select::from(sql::system("tables")).item(checks).filters([
        format!("database = {}", sql::text(database)),
        format!("name = {}", sql::text(name)),
        format!("position(comment, {}) > 0", sql::text(seal(view, roles))),
    ]);
    format!("{} = 0\nAND {}", sql::nested(guard), is_readers_row(view, roles))
}

/// The [`seal`] hashes this text.
fn is_readers_row(view: &ViewRule, roles: &Roles) -> String {
    let prefix = roles.tenant_prefix();
    let active = format!(
        "arrayFilter(_og_role -> startsWith(_og_role, {}), currentRoles())",
        sql::text(&prefix)
    );
    let tenant = roles.tenant_of(&format!("{active}[1]"));
    let of_row = match &view.audience {
        Audience::Nobody => return "0".into(),
        Audience::Everyone => return format!("length({active}) = 1"),
        Audience::ByPath => {
            let segment = tenant::segment(&tenant, &DataType::parse("String"));
            format!("startsWith({PATH}, concat({segment}, '/')) OR {PATH} = {segment}")
        }
        Audience::ByColumn { name, shares_null } => {
            let (column, number) = (sql::name(name), format!("toUInt64OrZero({tenant})"));
            let equal = match view.has_integer_tenant {
                true => format!("{column} = toInt64({number}) AND toString({number}) = {tenant}"),
                false => format!("toString({column}) = {tenant}"),
            };
            if *shares_null { format!("{column} IS NULL OR {equal}") } else { equal }
        }
    };
    format!("length({active}) = 1 AND {tenant} NOT IN ('', '0')\nAND ({of_row})")
}
