//! The rows that a view shows while its table has detours.

use ontograph_ontology::TableName;

use super::kind;
use crate::names::layout::Layout;
use crate::schema::{PATH, Table};
use sql::{Select, union};

/// The live rows of `table`, which the view `view` shows, with its detours taken. Without
/// paths, all of them are withheld.
pub(crate) fn rows(view: &TableName, table: &Table, layout: &Layout) -> String {
    let detours = Select::from(format!("{} FINAL", super::table(layout).qualified()))
        .filter(format!("NOT _deleted AND _og_view = {}", sql::text(view)));
    let listed = |items: &[&str]| sql::nested(detours.clone().items(items));
    let live = || Select::from(format!("{} FINAL", table.qualified())).filter("NOT _deleted");
    if table.column(PATH).is_none() {
        return sql::nested(live().item("*").filter(format!("{} = 0", listed(&["count()"]))));
    }
    let names = table.columns.iter().map(|it| it.name.as_str());
    let values: Vec<_> = names.filter(|name| *name != PATH).map(sql::name).collect();
    let (kind, path) = (kind(table), format!("CAST({PATH}, 'String')"));
    let stays = format!("({kind}, {path}) GLOBAL NOT IN {}", listed(&["_og_kind", "_og_from"]));

    let identity = table.order_by.iter().filter(|name| *name != PATH);
    let identity = format!("toString(tuple({}))", sql::list(identity.map(sql::name)));
    let arrived = live()
        .items([&path, &identity])
        .filter(format!("{PATH} GLOBAL IN {}", listed(&["_og_to"])))
        .filter(&stays);
    let leaving = live()
        .items(&values)
        .items([format!("{kind} AS _og_of_kind"), format!("{path} AS _og_at")])
        .filter(format!("{PATH} GLOBAL IN {}", listed(&["_og_from"])));
    let goals = detours.clone().items(["_og_kind", "_og_from", "min(_og_to) AS _og_goal"]);
    let goals =
        sql::nested(goals.then("GROUP BY _og_kind, _og_from").then("HAVING _og_goal != ''"));
    let moved = Select::from(format!("{} AS _og_leaving", sql::nested(leaving)))
        .items(&values)
        .item("toLowCardinality(_og_goal)")
        .join(format!(
            "INNER JOIN {goals} AS _og_goals ON _og_of_kind = _og_kind AND _og_at = _og_from"
        ))
        .filter(format!("(_og_goal, {identity}) GLOBAL NOT IN {}", sql::nested(arrived)))
        .then("ORDER BY _version DESC")
        .then(format!("LIMIT 1 BY _og_goal, {identity}"))
        // No reader's condition passes a limit, and so none is tried on another tenant's rows.
        .then(format!("LIMIT {}", i64::MAX));
    sql::nested(union([live().items(&values).item(PATH).filter(stays), moved]))
}
