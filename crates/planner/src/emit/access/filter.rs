//! The condition on the rows that a reader sees. One serves every tenant.

use super::rules::Audience;
use super::{Access, Covered, Roles};
use crate::schema::PATH;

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

impl Covered {
    /// Stands in the view's comment. A policy holds only while it finds its own there, so none
    /// outlives its rule.
    pub(super) fn seal(&self, roles: &Roles) -> String {
        let rule = [self.is_theirs(roles)].into_iter().chain(self.hidden.iter().cloned());
        format!("rule {}", crate::digest::digest(rule))
    }

    /// All but the test of the row is constant within a query, so the primary key still serves.
    pub(super) fn filter(&self, view: &str, access: &Access) -> String {
        // ClickHouse does not hold a subquery's SETTINGS clause to the constraints. A further filter
        // would be run with the rights of the view's owner.
        let settings = READER_SETTINGS.iter().skip(1);
        let mut settings: Vec<_> =
            settings.map(|(name, it)| format!("getSetting({}) = {it}", sql::text(name))).collect();
        settings.push("toString(getSetting('additional_table_filters')) = '{}'".into());
        let settings = settings.join("\n    AND ");
        // A scalar subquery is run before the view's own query is even planned.
        let guard = format!(
            "(\n    SELECT throwIf(count() = 0, {})\n    + throwIf(NOT ({settings}), {})\n    \
             FROM system.tables WHERE database = {} AND name = {} AND position(comment, {}) > 0\n) = 0",
            sql::text(OUT_OF_DATE),
            sql::text(OTHER_SETTINGS),
            sql::text(&access.database),
            sql::text(view),
            sql::text(self.seal(&access.roles)),
        );
        format!("{guard}\nAND {}", self.is_theirs(&access.roles))
    }

    fn is_theirs(&self, roles: &Roles) -> String {
        let prefix = roles.tenant_prefix();
        let active = format!(
            "arrayFilter(_og_role -> startsWith(_og_role, {}), currentRoles())",
            sql::text(&prefix)
        );
        let tenant = format!("substring({active}[1], {})", prefix.len() + 1);
        let of_row = match &self.audience {
            Audience::Nobody => return "0".into(),
            Audience::Everyone => return format!("length({active}) = 1"),
            Audience::ByPath => {
                format!("startsWith({PATH}, concat({tenant}, '/')) OR {PATH} = {tenant}")
            }
            Audience::ByColumn { name, shares_null } => {
                let column = sql::name(name);
                let equal = match self.has_integer_tenant {
                    true => format!("{column} = toInt64(toUInt64OrZero({tenant}))"),
                    false => format!("toString({column}) = {tenant}"),
                };
                if *shares_null { format!("{column} IS NULL OR {equal}") } else { equal }
            }
        };
        format!("length({active}) = 1\nAND ({of_row})")
    }
}
