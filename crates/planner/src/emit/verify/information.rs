//! What `verify` reports besides differences: sizes, dangling edges and ids that collide.

use super::compare::EXAMPLES;
use super::expected;
use super::{Scratch, Subject};
use crate::bind::Definition;
use crate::emit::doctor;
use crate::schema::Table;
use sql::{Insert, Select, union};

/// Notes each end of an edge in this table that is none of these `nodes`.
pub fn find_absent(scratch: &Scratch<'_>, edges: &Table, nodes: &[&Subject<'_>]) -> Insert {
    let ends = Select::from(format!("{} FINAL", edges.qualified()))
        .items(["toString(_og_end_kind) AS _og_kind", "_og_end_id AS _og_id"])
        .named(false, "_og_is_node")
        .join(
            "ARRAY JOIN [source_kind, target_kind] AS _og_end_kind, \
             [toInt64(source_id), toInt64(target_id)] AS _og_end_id",
        )
        .filter("NOT _deleted");
    let nodes = nodes
        .iter()
        .map(|it| it.stored().items([sql::text(&it.name).as_str(), "toInt64(id)", "true"]));
    let absent = Select::from(sql::nested(union([ends].into_iter().chain(nodes))))
        .items([sql::text(&edges.name).as_str(), "_og_kind", "_og_id"])
        .then("GROUP BY _og_kind, _og_id")
        .then("HAVING NOT max(_og_is_node)");
    Insert::new(&scratch.qualified("absent"), ["_og_table", "_og_kind", "_og_id"], absent)
}

/// Its live `rows`, and how many of them are `dangling`. It follows [`find_absent`].
pub fn count(scratch: &Scratch<'_>, subject: &Subject<'_>) -> String {
    let mut rows = subject.stored().named("count()", "rows");
    if subject.is_node() {
        return rows.named(0, "dangling").to_string();
    }
    for end in ["source", "target"] {
        let absent = Select::from(scratch.qualified("absent"))
            .named("_og_kind", format!("_og_{end}_kind"))
            .named("_og_id", format!("_og_{end}_id"))
            .named(true, format!("_og_lacks_{end}"))
            .filter(format!("_og_table = {}", sql::text(&subject.table.name)));
        rows = rows.join(format!(
            "GLOBAL LEFT JOIN {} AS _og_{end}s \
             ON toString({end}_kind) = _og_{end}_kind AND toInt64({end}_id) = _og_{end}_id",
            sql::nested(absent)
        ));
    }
    rows.named("countIf(_og_lacks_source OR _og_lacks_target)", "dangling").to_string()
}

/// For a node type with hashed ids: the `total` of ids that several current keys share, and a few
/// of those `ids`.
pub fn collisions(scratch: &Scratch<'_>, definition: &Definition) -> Option<String> {
    definition.hashed_id()?;
    let shared = (expected::expected(scratch, definition))
        .named(sql::column(doctor::node_id(definition)?), "_og_shared")
        .then("GROUP BY _og_shared")
        .then("HAVING min(_og_witness) != max(_og_witness)");
    let summary = Select::from(sql::nested(shared))
        .named("count()", "total")
        .named(format!("groupArraySorted({EXAMPLES})(_og_shared)"), "ids");
    Some(summary.to_string())
}
