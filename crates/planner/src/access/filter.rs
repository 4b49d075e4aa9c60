//! The condition on the rows that a reader sees. One serves every tenant.

use super::{Covered, Roles, Visibility};
use crate::schema::PATH;
use crate::sql;

/// A reader cannot change these. All but the first keep superseded rows out of sight: without them
/// a row that moved could be read by its former tenant until the next merge.
pub const READER_SETTINGS: [(&str, u8); 5] = [
    // 2 forbids writing, and unlike 1 lets a client choose its formats and limits.
    ("readonly", 2),
    ("final", 1),
    ("apply_row_policy_after_final", 1),
    ("apply_prewhere_after_final", 1),
    ("use_skip_indexes_if_final_exact_mode", 1),
];

/// All but the test of the row is constant within a query, so the primary key still serves.
pub(super) fn of(table: &Covered, roles: &Roles) -> String {
    let prefix = roles.tenant_prefix();
    let active = format!(
        "arrayFilter(_og_role -> startsWith(_og_role, {}), currentRoles())",
        sql::text(&prefix)
    );
    let tenant = format!("substring({active}[1], {})", prefix.len() + 1);
    let is_theirs = match &table.visibility {
        Visibility::Closed => return "0".into(),
        Visibility::Shared => None,
        Visibility::ByPath => {
            Some(format!("(startsWith({PATH}, concat({tenant}, '/')) OR {PATH} = {tenant})"))
        }
        Visibility::ByColumn { name, is_integer } => {
            let column = sql::name(name);
            let equal = match is_integer {
                true => format!("{column} = toInt64(toUInt64OrZero({tenant}))"),
                false => format!("toString({column}) = {tenant}"),
            };
            Some(format!("({column} IS NULL OR {equal})"))
        }
    };

    let mut conditions = vec![format!("length({active}) = 1")];
    // ClickHouse does not hold a subquery's SETTINGS clause to the constraints.
    let settings = READER_SETTINGS.iter().skip(1);
    conditions.extend(settings.map(|(name, _)| format!("getSetting({})", sql::text(name))));
    if table.has_admin_columns {
        // Such a filter may test a column that its user is not granted.
        conditions.push("toString(getSetting('additional_table_filters')) = '{}'".into());
    }
    conditions.extend(is_theirs);
    conditions.extend(table.shows_tombstones.then(|| "NOT _deleted".into()));
    conditions.join("\nAND ")
}
