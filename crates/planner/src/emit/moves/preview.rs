//! What a repair would move, told without recording or writing anything.

use sql::{Join, Select, union};

use crate::bind::{Definition, PathRole, PathSource, Plan};
use crate::emit::paths::{self, owner_in};
use crate::names::layout::Own;

/// Each `_og_id` with its `_og_to` path, as it will be once these tables are recorded.
pub(crate) fn next_paths(sources: &[&PathSource], has_history: bool) -> Select {
    let recorded = sources.iter().take(usize::from(has_history)).map(|source| {
        paths::recorded(source)
            .named(paths::history_id(source), "_og_id")
            .named("traversal_path", "_og_path")
            .named("(version, recorded)", "_og_order")
            .named("from_hierarchy", "_og_is_known")
    });
    let seen = sources.iter().map(|source| {
        Select::from(paths::entries(source, None))
            .items(["_og_id", "_og_path", &format!("(_og_version, {}) AS _og_order", u64::MAX)])
            .named(source.role != PathRole::ChangeTable, "_og_is_known")
            .filter("_og_path != ''")
    });
    let newest = Select::from(union(recorded.chain(seen)))
        .item("_og_id")
        .named("argMax(_og_path, _og_order)", "_og_to");
    newest.group_by(["_og_id"]).having("max(_og_is_known)")
}

/// Each `namespace` whose rows would go `from` one path `to` another, with the `nodes`, `edges`
/// and `lake_rows` that this touches. `lake` are queries for the `_og_from` and `_og_rows` of
/// the lake's tables.
pub fn moves(
    plan: &Plan,
    definitions: &[&Definition],
    lake: &[Select],
    has_history: bool,
) -> Option<Select> {
    let placed =
        definitions.iter().filter(|it| !it.is_auxiliary()).map(|it| placed(plan, it, has_history));
    let owner = owner_in("_og_from", plan.starts_with_organization());
    let in_lake = ["_og_from", "_og_from", &owner, "0", "0", "_og_rows"];
    let lake = lake.iter().map(|rows| Select::from(rows.clone()).items(in_lake));
    let rows: Vec<_> = placed.chain(lake).collect();
    let names =
        ["_og_from", "_og_base", "_og_namespace", "_og_nodes", "_og_edges", "_og_lake_rows"];
    let blanks = ["''", "''", "toInt64(0)", "0", "0", "0"].into_iter().zip(names);
    let none = Select::from(sql::function("numbers", [0]));
    let header = blanks.fold(none, |row, (blank, name)| row.named(blank, name));
    let hierarchy: Vec<_> = plan.paths.iter().filter(|it| it.role != PathRole::Lookup).collect();
    let is_possible = !rows.is_empty();
    let mut moves = Select::from(union([header].into_iter().chain(rows)).aliased("_og_rows"));
    let mut to = "_og_base";
    if !hierarchy.is_empty() {
        let owners = Join::left(next_paths(&hierarchy, has_history), "_og_owners");
        moves = moves.join(owners.on("_og_namespace = _og_id"));
        to = "if(_og_to = '', _og_base, _og_to)";
    }
    let moves = moves
        .named("_og_namespace", "namespace")
        .named("toValidUTF8(_og_from)", "`from`")
        .named(format!("toValidUTF8({to})"), "`to`")
        .items(["nodes", "edges", "lake_rows"].map(|name| format!("sum(_og_{name}) AS {name}")))
        .filter("`from` != `to`")
        .group_by(["namespace", "`from`", "`to`"])
        .order_by(["namespace", "`from`"]);
    is_possible.then_some(moves)
}

/// Counts a definition's nodes and edges by the path that they have, with the path and the owner
/// that its lookup table will give them.
fn placed(plan: &Plan, definition: &Definition, has_history: bool) -> Select {
    let edges = definition.routes.iter().map(|route| {
        let ends = [&route.source, &route.target].map(|end| match end.many {
            true => format!("length({})", sql::column(&end.id)),
            false => format!("isNotNull({})", sql::column(&end.id)),
        });
        ends.join(" * ")
    });
    let edges: Vec<_> = edges.chain(["0".to_owned()]).collect();
    let ledger = Select::from_final(definition.own_table(Own::Ledger))
        .items(["CAST(_og_path, 'String') AS _og_from", "_og_owner", "_og_lookup"])
        .named(if definition.writes_nodes() { "count()" } else { "0" }, "_og_nodes")
        .named(format!("sum({})", edges.join(" + ")), "_og_edges")
        .filter("_og_applied AND NOT _deleted")
        .group_by(["_og_from", "_og_owner", "_og_lookup"]);
    let rows = Select::from(ledger.aliased("_og_ledger")).item("_og_from");
    let lookup = plan.paths.iter().find(|it| it.role == PathRole::Lookup && definition.follows(it));
    let rows = match lookup {
        Some(lookup) => {
            let owner = paths::owner_of(&definition.path_rule, "_og_to");
            let paths = Join::left(next_paths(&[lookup], has_history), "_og_lookups");
            rows.item("if(_og_to = '', _og_from, _og_to)")
                .item(format!("if(_og_to = '', _og_owner, {owner})"))
                .join(paths.on("_og_lookup = _og_id"))
        }
        None => rows.items(["_og_from", "_og_owner"]),
    };
    rows.items(["_og_nodes", "_og_edges", "0"])
}
