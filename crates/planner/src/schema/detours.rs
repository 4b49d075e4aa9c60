//! A *detour* shows rows at their owner's current path while they cannot be written there. This is
//! the table that lists the detours, and how a view takes them.

use ontograph_ontology::TableName;
use sql::{Join, Query, Relation, Select, global_in, global_not_in, union};

use super::exclusion::ERASED;
use super::{Column, PATH, Table, is_of_edges};
use crate::names::layout::{Layout, Own};

pub(crate) const KEY: [&str; 4] = ["_og_view", "_og_kind", "_og_from", "_og_to"];

/// An empty `_og_to` withholds the rows until they are written, and [`ERASED`] hides those that are not
/// to be shown anywhere. It is sharded, so that the views of every shard can read it.
pub(crate) fn table(layout: &Layout) -> Table {
    let columns = KEY.map(|name| Column::new(name, "String")).to_vec();
    Table::stamped(&layout.database, layout.own(Own::Detours, "paths"), columns)
        .sorted_by(KEY)
        .sharded(layout, Own::Detours, "paths")
}

/// A row's `_og_kind`. It tells apart the rows of an edge table that different consumers write.
pub(crate) fn kind(table: &Table) -> &'static str {
    match is_of_edges(table) {
        true => "CAST(concat(relationship_kind, ' ', source_kind, ' ', target_kind), 'String')",
        false => "''",
    }
}

/// Equal for the copies of one row under different paths.
pub(crate) fn identity(table: &Table) -> String {
    let columns = table.order_by.iter().filter(|name| *name != PATH);
    format!("toString(tuple({}))", sql::list(columns.map(sql::name)))
}

/// The live rows of `stored`, each where the detours of `view` show it. If the table has no paths,
/// any detour withholds all its rows.
pub(super) fn rows(view: &TableName, stored: &Table, layout: &Layout) -> Query {
    let detours = table(layout).live_rows().filter(format!("_og_view = {}", sql::text(view)));
    let listed = |items: &[&str]| detours.clone().items(items);
    if stored.column(PATH).is_none() {
        let has_none = format!("{} = 0", sql::nested(listed(&["count()"])));
        return stored.live_rows().item("*").filter(has_none).into();
    }
    let names = stored.columns.iter().map(|it| it.name.as_str());
    let values: Vec<_> = names.filter(|name| *name != PATH).map(sql::name).collect();
    let (kind, path, identity) = (kind(stored), sql::cast(PATH, "String"), identity(stored));
    let stays = global_not_in(sql::tuple([kind, &path]), listed(&["_og_kind", "_og_from"]));

    let arrived = (stored.live_rows().items([&path, &identity]))
        .filter(global_in(PATH, listed(&["_og_to"])))
        .filter(&stays);
    let leaving = (stored.live_rows().items(&values))
        .named(kind, "_og_of_kind")
        .named(path, "_og_at")
        .filter(global_in(PATH, listed(&["_og_from"])));
    let goals = listed(&["_og_kind", "_og_from"])
        .named("min(_og_to)", "_og_goal")
        .group_by(["_og_kind", "_og_from"])
        .having(format!("_og_goal NOT IN ('', {ERASED})"));
    let moved = Select::from(Relation::from(leaving).aliased("_og_leaving"))
        .items(&values)
        .item("toLowCardinality(_og_goal)")
        .join(Join::inner(goals, "_og_goals").on("_og_of_kind = _og_kind").on("_og_at = _og_from"))
        .filter(global_not_in(sql::tuple(["_og_goal", &identity]), arrived))
        .order_by(["_version DESC"])
        .limit_by(1, ["_og_goal", &identity])
        // The server pushes no reader's condition past a limit, so none sees another tenant's rows.
        .limit(i64::MAX);
    union([stored.live_rows().items(&values).item(PATH).filter(stays), moved])
}
