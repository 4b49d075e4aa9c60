//! Counts what a build holds, and what a run has written.

use ontograph_ontology::TableName;
use sql::{Query, Select, text, union};

use super::rollup::cells;
use crate::bind::rollup::PlannedRollup;
use crate::names::layout::{Layout, Own};

/// The `name` of each of these `consumers` and of each rollup, and its applied or aggregated `rows`. A
/// consumer need not be planned. `exists` says whether the graph has a table.
pub fn applied_rows<'a>(
    layout: &Layout,
    rollups: &[PlannedRollup],
    consumers: impl IntoIterator<Item = &'a str>,
    exists: impl Fn(&str) -> bool,
) -> Option<Query> {
    let ledgers = consumers.into_iter().map(|name| (name, layout.own(Own::Ledger, name)));
    let definitions = ledgers.filter(|(_, ledger)| exists(ledger)).map(|(name, ledger)| {
        let ledger = Select::from_final(layout.qualify(ledger)).named(text(name), "name");
        ledger.named("count()", "rows").filter("_og_applied AND NOT _deleted")
    });
    let rollups = rollups.iter().filter(|it| exists(&it.table.name));
    let rollups = rollups
        .map(|it| Select::from(cells::count(it)).named(text(it.name()), "name").item("rows"));
    sql::try_union(definitions.chain(rollups))
}

/// The `kind`, `name`, `live` rows and `removed` rows of each type that was written between two
/// stamps. Each view comes with any number as its kind, and with its type's name unless it holds edges.
pub fn written_rows<'a>(
    layout: &Layout,
    views: impl Iterator<Item = (u8, Option<&'a str>, &'a TableName)>,
    (first, last): (u64, u64),
) -> Select {
    let counts = views.map(|(kind, name, view)| {
        // Grouping by the column itself, and not by its text, spares the server a copy of each value.
        let name = name.map_or("relationship_kind".into(), text);
        (Select::from(layout.qualify(layout.published(view))).named(kind, "_og_kind"))
            .named(format!("toString({name})"), "_og_name")
            .items(["count() AS _og_rows", "countIf(_deleted) AS _og_removed"])
            .filter(format!("_version BETWEEN {first} AND {last}"))
            .group_by([&name])
    });
    let types = Select::from(union(counts)).items(["_og_kind AS kind", "_og_name AS name"]);
    types.items(["_og_rows - _og_removed AS live", "_og_removed AS removed"])
}
