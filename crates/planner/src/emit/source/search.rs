//! Gives rows the ids that their directories have for them.

use sql::{Join, Relation, Select, is_in};

use super::Tables;
use crate::bind::{Definition, Search};
use crate::names::layout::Own;
use crate::schema::directory::NO_ENTRY;

/// `rows`, with what each search finds. Unless they `are_all`, only their own entries are read.
pub(super) fn with_found(
    definition: &Definition,
    tables: &Tables,
    rows: Select,
    are_all: bool,
) -> Select {
    // That reads the rows twice, and only a table with parts shows one statement the same rows both times.
    let seeking =
        (!are_all && definition.has_parts()).then(|| Select::from(rows.clone().not_sequential()));
    definition.searches.iter().fold(rows, |rows, search| {
        with_search(rows, search, found(definition, tables, search, seeking.clone()))
    })
}

/// Each entry as `_og_entry`, with its ids as `_og_matches`.
fn found(
    definition: &Definition,
    tables: &Tables,
    search: &Search,
    seeking: Option<Select>,
) -> Select {
    let (layout, sought) = (&definition.layout, sql::column(&search.sought));
    let name =
        format!("{}{}", tables.directory_prefix, layout.own(Own::Directory, &search.directory));
    let wanted = if search.many { format!("arrayJoin({sought})") } else { sought };
    Select::from(Relation::merged(layout.qualify(name)))
        .named("_og_on", "_og_entry")
        .named("arraySort(groupArray(_og_id))", "_og_matches")
        .filter("NOT _deleted")
        .filters(seeking.map(|rows| is_in("_og_on", rows.item(wanted))))
        .group_by(["_og_on"])
        .sequential()
}

fn with_search(rows: Select, search: &Search, found: Select) -> Select {
    let (sought, ids) = (sql::column(&search.sought), sql::column(&search.found));
    let (rows, found) =
        (Select::from(rows.aliased("_og_seeking")), Join::left(found, "_og_found").global());
    let with = |found: &str| format!("_og_seeking.* REPLACE ({found} AS {ids})");
    if !search.many {
        return rows.item(with("_og_matches")).join(found.on(format!("{sought} = _og_entry")));
    }
    // A row becomes one for each entry. The first gets the ids of all, which rows with equal entries share.
    let each = format!("if(empty({sought}), [{NO_ENTRY}], {sought})");
    let all = format!("arraySort(groupUniqArrayArray(_og_matches) OVER (PARTITION BY {sought}))");
    rows.item(with(&all))
        .join(Join::arrays([(each, "_og_each")]))
        .join(found.on("_og_each = _og_entry"))
        .qualify(format!("empty({sought}) OR _og_each = {sought}[1]"))
}
