//! Refreshes the cells of moved nodes at once. Until then such a cell shows a node to the wrong
//! people, so it cannot wait for a run whose window holds its bucket.
//!
//! A batch *flags* the paths that nodes leave or enter, by listing a cell that is no bucket's.
//! Every invalid cell of a flagged path is due in any run.

use sql::Select;

use super::Range;
use crate::bind::Definition;
use crate::bind::rollup::{BUCKET, PlannedRollup, buckets};
use crate::emit::batch::stage;
use crate::schema::PATH;
use crate::schema::rollup::BUCKET_TYPE;

/// No bucket starts a second after the hour.
fn flag() -> String {
    sql::cast("1", BUCKET_TYPE)
}

pub(crate) fn is_flag() -> String {
    format!("{BUCKET} = {}", flag())
}

/// Selects as `flags` how many paths were flagged after `{cells_done}`, and still are.
pub fn count_flags(rollup: &PlannedRollup) -> Select {
    flags_among(rollup.listed())
}

pub(crate) fn flags_among(invalid: Select) -> Select {
    invalid.named("count()", "flags").filter(is_flag())
}

pub(crate) fn moved_paths(rollup: &PlannedRollup, invalid: Select) -> Option<Select> {
    rollup.has_path.then(|| invalid.item(PATH).filter(is_flag()))
}

/// The condition on the listed cells to take in a run with this window.
pub(crate) fn is_due(rollup: &PlannedRollup, window: Range) -> Option<String> {
    let inside = buckets::is_inside(rollup.declared.bucket, window);
    let is_flagged = match moved_paths(rollup, rollup.listed()) {
        Some(paths) => sql::is_in(PATH, paths),
        None => format!("{} > 0", sql::nested(count_flags(rollup))),
    };
    (!inside.is_empty()).then(|| format!("({} OR {is_flagged})", inside.join(" AND ")))
}

/// The flags for the nodes to which `{batch}` gives another path or tenant. `stored` reads the
/// batch's nodes as they are before it.
pub(crate) fn flags(
    rollup: &PlannedRollup,
    definition: &Definition,
    stored: &Select,
) -> Vec<Select> {
    let flagged = |rows: Select, path: &str| {
        let path = rollup.has_path.then(|| format!("{path} AS {PATH}"));
        Select::from(rows.item("*")).items(path).named(flag(), BUCKET)
    };
    let new = || stage::applied(definition, &["new"]);
    let mut flags = Vec::new();
    let staged = |name: &str| stage::staged_as(definition, name).map(sql::column);
    let Some(id) = staged("id") else { return flags };
    if rollup.has_path && definition.shares_nodes() {
        // When one row of a shared node goes, another can take the node to its own path.
        let taken = new().items([&id, "_og_path"]);
        let left = stored.clone().filter(sql::global_not_in(sql::tuple(["id", PATH]), taken));
        flags.push(flagged(left, PATH));
    }
    if rollup.has_path {
        let moved = (stage::applied(definition, &["old", "new"]))
            .item("arrayJoin(groupUniqArray(CAST(_og_path, 'String'))) AS _og_at")
            .group_by([&id])
            .having("uniqExact(_og_path) > 1");
        flags.push(flagged(Select::from(moved), "_og_at"));
    }
    if let Some((name, tenant)) = rollup.tenant.as_ref().and_then(|it| Some((it, staged(it)?))) {
        // Only the rows that were read hold every property.
        let rows = match stage::needs_lake_row(definition) {
            true => stage::staged(definition, &["read"])
                .filter(sql::is_in("(_og_key, _og_hash)", new().items(["_og_key", "_og_hash"]))),
            false => new(),
        };
        let owned = |tenant: &str| format!("toString(tuple({tenant}))");
        let kept = rows.items([id.clone(), owned(&tenant)]);
        let changed = (stored.clone())
            .filter(sql::global_in("id", new().item(&id)))
            .filter(sql::global_not_in(format!("(id, {})", owned(&sql::name(name))), kept));
        flags.push(flagged(changed, PATH));
    }
    flags
}
