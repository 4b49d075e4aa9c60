//! What a repair would move, told without recording or writing anything.

use crate::bind::{Definition, PathRole, PathSource, Plan};
use crate::emit::paths;
use crate::emit::paths::owner_in;
use sql::{Select, union};

/// Each `_og_id` with its `_og_to` path, as it will be once these tables are recorded.
pub(crate) fn foreseen(plan: &Plan, sources: &[&PathSource], has_history: bool) -> String {
    let recorded = sources.iter().take(usize::from(has_history)).map(|source| {
        paths::recorded(source)
            .named(paths::history_id(source), "_og_id")
            .named("traversal_path", "_og_path")
            .named("(version, recorded)", "_og_order")
            .named("from_hierarchy", "_og_is_known")
    });
    let seen = sources.iter().map(|source| {
        Select::from(sql::nested(paths::entries(source, None)))
            .items(["_og_id", "_og_path", &format!("(_og_version, {}) AS _og_order", u64::MAX)])
            .named(source.role != PathRole::ChangeTable, "_og_is_known")
            .filter("_og_path != ''")
    });
    let newest = Select::from(sql::nested(union(recorded.chain(seen))))
        .item("_og_id")
        .named("argMax(_og_path, _og_order)", "_og_to");
    sql::nested(newest.then("GROUP BY _og_id").then("HAVING max(_og_is_known)"))
}

/// Each `namespace` whose rows would go `from` one path `to` another, with the `nodes`, `edges`
/// and `lake_rows` that this touches. `lake` are queries for the `_og_from` and `_og_rows` of
/// the lake's tables.
pub fn moves(
    plan: &Plan,
    definitions: &[&Definition],
    lake: &[String],
    has_history: bool,
) -> Option<String> {
    let placed =
        definitions.iter().filter(|it| !it.is_join()).map(|it| placed(plan, it, has_history));
    let lake = lake.iter().map(|rows| {
        Select::from(sql::nested(rows)).items([
            "_og_from",
            "_og_from",
            &owner_in("_og_from", plan.starts_with_organization()),
            "0",
            "0",
            "_og_rows",
        ])
    });
    let rows: Vec<_> = placed.chain(lake).collect();
    let names =
        ["_og_from", "_og_base", "_og_namespace", "_og_nodes", "_og_edges", "_og_lake_rows"];
    let header = Select::from("numbers(0)").items(
        ["''", "''", "toInt64(0)", "0", "0", "0"]
            .iter()
            .zip(names)
            .map(|(it, name)| format!("{it} AS {name}")),
    );
    let hierarchy: Vec<_> = plan.paths.iter().filter(|it| it.role != PathRole::Lookup).collect();
    let is_possible = !rows.is_empty();
    let mut moves = Select::from(format!(
        "{} AS _og_rows",
        sql::nested(union([header].into_iter().chain(rows)))
    ));
    let mut to = "_og_base";
    if !hierarchy.is_empty() {
        moves = moves.join(format!(
            "LEFT JOIN {} AS _og_owners ON _og_namespace = _og_id",
            foreseen(plan, &hierarchy, has_history)
        ));
        to = "if(_og_to = '', _og_base, _og_to)";
    }
    let moves = moves
        .named("_og_namespace", "namespace")
        .named("toValidUTF8(_og_from)", "`from`")
        .named(format!("toValidUTF8({to})"), "`to`")
        .items(["nodes", "edges", "lake_rows"].map(|name| format!("sum(_og_{name}) AS {name}")))
        .filter("`from` != `to`")
        .then("GROUP BY namespace, `from`, `to`")
        .then("ORDER BY namespace, `from`");
    is_possible.then(|| moves.to_string())
}

/// A definition's rows in the graph: where they are, and their path and owner by the lookup.
fn placed(plan: &Plan, definition: &Definition, has_history: bool) -> Select {
    let edges = definition.routes.iter().map(|route| {
        let ends = [&route.source, &route.target].map(|end| match end.many {
            true => format!("length({})", sql::column(&end.id)),
            false => format!("isNotNull({})", sql::column(&end.id)),
        });
        ends.join(" * ")
    });
    let edges: Vec<_> = edges.chain(["0".to_owned()]).collect();
    let ledger = Select::from(format!("{} FINAL", definition.own_table("ledger")))
        .items(["CAST(_og_path, 'String') AS _og_from", "_og_owner", "_og_lookup"])
        .named(if definition.writes_nodes() { "count()" } else { "0" }, "_og_nodes")
        .named(format!("sum({})", edges.join(" + ")), "_og_edges")
        .filter("_og_applied AND NOT _deleted")
        .then("GROUP BY _og_from, _og_owner, _og_lookup");
    let rows = Select::from(format!("{} AS _og_ledger", sql::nested(ledger))).item("_og_from");
    let lookup = plan.paths.iter().find(|it| it.role == PathRole::Lookup && definition.follows(it));
    let rows = match lookup {
        Some(lookup) => rows
            .item("if(_og_to = '', _og_from, _og_to)")
            .item(format!(
                "if(_og_to = '', _og_owner, {})",
                paths::owner_of(&definition.placement, "_og_to")
            ))
            .join(format!(
                "LEFT JOIN {} AS _og_lookups ON _og_lookup = _og_id",
                foreseen(plan, &[lookup], has_history)
            )),
        None => rows.items(["_og_from", "_og_owner"]),
    };
    rows.items(["_og_nodes", "_og_edges", "0"])
}
