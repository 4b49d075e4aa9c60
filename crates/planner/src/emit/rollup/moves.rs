//! A cell that still counts a node which has moved shows it to the wrong people, so it cannot wait
//! for a window that holds its bucket.
//!
//! A batch *flags* the paths that nodes leave or enter, by listing a cell that is no bucket's. Every
//! invalid cell of a flagged path is due in any run.

use super::cells;
use super::cells::Range;
use crate::bind::rollup::{BUCKET, PlannedRollup, buckets};
use crate::bind::{Definition, TargetKind};
use crate::emit::batch::apply;
use crate::emit::batch::stage;
use crate::schema::PATH;
use sql::Select;

/// No bucket starts a second after the hour.
fn flag() -> String {
    format!("CAST(1, {})", sql::text(buckets::TYPE))
}

pub(crate) fn is_flag() -> String {
    format!("{BUCKET} = {}", flag())
}

/// Selects as `flags` how many paths are flagged.
pub fn count_flags(rollup: &PlannedRollup) -> String {
    cells::listed(rollup).named("count()", "flags").filter(is_flag()).to_string()
}

pub(crate) fn moved_paths(rollup: &PlannedRollup) -> Option<Select> {
    rollup.has_path.then(|| cells::listed(rollup).item(PATH).filter(is_flag()))
}

/// The condition on the listed cells to take in a run with this window.
pub(crate) fn is_due(rollup: &PlannedRollup, window: Range) -> Option<String> {
    let inside = buckets::is_inside(rollup.declared.bucket, window);
    let is_flagged = match moved_paths(rollup) {
        Some(paths) => format!("{PATH} IN {}", sql::nested(paths)),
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
        Select::from(sql::nested(rows.item("*"))).items(path).named(flag(), BUCKET)
    };
    let new = || apply::applied(definition, &["new"]);
    let mut flags = Vec::new();
    let Some(product) = &definition.product else { return flags };
    let staged = |name: &str| {
        product.columns.iter().find(|(column, _)| column == name).map(|(_, it)| sql::column(it))
    };
    let Some(id) = staged("id") else { return flags };
    if rollup.has_path && product.kind == TargetKind::SharedNodes {
        // When one row of a shared node goes, another can take the node to its own path.
        let taken = sql::nested(new().items([&id, "_og_path"]));
        let left = stored.clone().filter(format!("(id, {PATH}) GLOBAL NOT IN {taken}"));
        flags.push(flagged(left, PATH));
    }
    if rollup.has_path {
        let moved = (apply::applied(definition, &["old", "new"]))
            .item("arrayJoin(groupUniqArray(CAST(_og_path, 'String'))) AS _og_at")
            .then(format!("GROUP BY {id}"))
            .then("HAVING uniqExact(_og_path) > 1");
        flags.push(flagged(Select::from(sql::nested(moved)), "_og_at"));
    }
    if let Some((name, tenant)) = rollup.tenant.as_ref().and_then(|it| Some((it, staged(it)?))) {
        // Only the rows that were read hold every property.
        let rows = match stage::needs_lake_row(definition) {
            true => stage::staged(definition, &["read"]).filter(format!(
                "(_og_key, _og_hash) IN {}",
                sql::nested(new().items(["_og_key", "_og_hash"]))
            )),
            false => new(),
        };
        let owned = |tenant: &str| format!("toString(tuple({tenant}))");
        let kept = sql::nested(rows.items([id.clone(), owned(&tenant)]));
        let changed = (stored.clone())
            .filter(format!("id GLOBAL IN {}", sql::nested(new().item(&id))))
            .filter(format!("(id, {}) GLOBAL NOT IN {kept}", owned(&sql::name(name))));
        flags.push(flagged(changed, PATH));
    }
    flags
}
