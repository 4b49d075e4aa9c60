//! What `verify` reports besides differences: sizes, dangling edges and ids that collide.

use sql::{Insert, Join, Select, union};

use super::compare::EXAMPLES;
use super::{ComparedType, Scratch, expected};
use crate::bind::Definition;
use crate::emit::batch::stage;
use crate::schema::Table;

/// Notes each end of an edge in this table that is none of these `nodes`.
pub fn find_absent(scratch: &Scratch<'_>, edges: &Table, nodes: &[&ComparedType<'_>]) -> Insert {
    let ends = Select::from_final(edges.qualified())
        .items(["toString(_og_end_kind) AS _og_kind", "_og_end_id AS _og_id"])
        .named(false, "_og_is_node")
        .join(Join::arrays([
            ("[source_kind, target_kind]", "_og_end_kind"),
            ("[toInt64(source_id), toInt64(target_id)]", "_og_end_id"),
        ]))
        .filter("NOT _deleted");
    let nodes = nodes
        .iter()
        .map(|it| it.stored().items([sql::text(&it.name).as_str(), "toInt64(id)", "true"]));
    let absent = Select::from(union([ends].into_iter().chain(nodes)))
        .items([sql::text(&edges.name).as_str(), "_og_kind", "_og_id"])
        .group_by(["_og_kind", "_og_id"])
        .having("NOT max(_og_is_node)");
    Insert::new(&scratch.qualified("absent"), ["_og_table", "_og_kind", "_og_id"], absent)
}

/// Its live `rows`, and how many of them are `dangling`. It follows [`find_absent`].
pub fn count(scratch: &Scratch<'_>, subject: &ComparedType<'_>) -> Select {
    let mut rows = subject.stored().named("count()", "rows");
    if subject.is_node() {
        return rows.named(0, "dangling");
    }
    for end in ["source", "target"] {
        let absent = Select::from(scratch.qualified("absent"))
            .named("_og_kind", format!("_og_{end}_kind"))
            .named("_og_id", format!("_og_{end}_id"))
            .named(true, format!("_og_lacks_{end}"))
            .filter(format!("_og_table = {}", sql::text(&subject.table.name)));
        let join = Join::left(absent, format!("_og_{end}s"))
            .global()
            .on(format!("toString({end}_kind) = _og_{end}_kind"))
            .on(format!("toInt64({end}_id) = _og_{end}_id"));
        rows = rows.join(join);
    }
    rows.named("countIf(_og_lacks_source OR _og_lacks_target)", "dangling")
}

/// For a node type with hashed ids: the `total` of ids that several current keys share, and a few
/// of those `ids`.
pub fn collisions(scratch: &Scratch<'_>, definition: &Definition) -> Option<Select> {
    definition.hashed_id()?;
    let shared = (expected::expected(scratch, definition))
        .named(sql::column(stage::staged_as(definition, "id")?), "_og_shared")
        .group_by(["_og_shared"])
        .having("min(_og_witness) != max(_og_witness)");
    let summary = Select::from(shared)
        .named("count()", "total")
        .named(format!("groupArraySorted({EXAMPLES})(_og_shared)"), "ids");
    Some(summary)
}
