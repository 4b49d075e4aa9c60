//! A writer sees its row at the new path, and writes the next version there. The table takes that for
//! another row, so the older of the two needs a tombstone.

use sql::{Insert, Join, Relation, Select, global_in, union};

use crate::schema::detours::{identity, kind};
use crate::schema::{PATH, Table};

/// Which of the two rows gets the tombstone: the one at the outdated path, or at the current one.
#[derive(Clone, Copy)]
enum Loser {
    Left,
    Shown,
}

/// `detours` reads those of `table`, and `condition` picks its rows that others write.
pub(super) fn tombstones(detours: &Select, table: &Table, condition: &str) -> [Insert; 2] {
    [Loser::Shown, Loser::Left].map(|loser| tombstones_of(loser, detours, table, condition))
}

fn tombstones_of(loser: Loser, detours: &Select, table: &Table, condition: &str) -> Insert {
    // A writer that moves a row itself leaves a tombstone at the old path, and if it moves the row
    // back, one of the row's own version at the new path.
    let ([here, there], is_outranked) = match loser {
        Loser::Left => (["_og_from", "_og_to"], "_og_newest > (_og_losing._version, false)"),
        Loser::Shown => {
            (["_og_to", "_og_from"], "_og_newest.2 AND _og_newest.1 > _og_losing._version")
        }
    };
    let at = |relation: Relation, path: &str| {
        let is_there = global_in(PATH, detours.clone().item(path));
        Select::from(relation).filter(format!("({condition})")).filter(is_there)
    };
    let (identity, path) = (identity(table), sql::cast(PATH, "String"));
    let rivals = |relation: Relation, state: &str| {
        at(relation, there)
            .named(&path, "_og_there")
            .named(&identity, "_og_other")
            .named("(_version, NOT _deleted)", "_og_rank")
            .filter(state)
    };
    let merged = Relation::merged(table.qualified());
    let rivals =
        [rivals(table.qualified().into(), "_deleted"), rivals(merged.clone(), "NOT _deleted")];
    let rival = Select::from(union(rivals))
        .items(["_og_there", "_og_other"])
        .named("max(_og_rank)", "_og_newest")
        .group_by(["_og_there", "_og_other"]);
    let columns = || table.columns.iter().map(|it| &*it.name).filter(|it| *it != "_deleted");
    let losing = at(merged, here)
        .items(columns().map(sql::name))
        .named(path, "_og_at")
        .named(identity, "_og_own")
        .named(kind(table), "_og_of_kind")
        .filter("NOT _deleted");
    let goals = detours.clone().items(["_og_kind", "_og_from", "_og_to"]);
    let goals = Join::inner(goals, "_og_goals").global();
    let rival = Join::inner(rival, "_og_rival").global();
    let rows = Select::from(Relation::from(losing).aliased("_og_losing"))
        .items(columns().map(|it| format!("_og_losing.{}", sql::name(it))))
        .item(true)
        .join(goals.on("_og_of_kind = _og_kind").on(format!("_og_at = {here}")))
        .join(rival.on(format!("{there} = _og_there")).on("_og_own = _og_other"))
        .filter(is_outranked);
    Insert::new(&table.qualified(), columns().chain(["_deleted"]), rows)
}
