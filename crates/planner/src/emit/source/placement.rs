//! Which path a row belongs under.

use sql::{Join, Query, Select, step, union};

use super::Tables;
use crate::bind::{Definition, PathLookup};
use crate::emit::paths::{self, normalized};
use crate::schema::exclusion::{ERASED, OF_ERASED_TENANT};

/// How much of the history of paths to load.
#[allow(clippy::large_enum_variant, reason = "it is only ever an argument")]
pub(crate) enum Reach {
    /// Only what these rows need. They are given without items, and read once more: naming the
    /// step instead would make the server plan all of it again.
    Needed(Select),
    All,
}

/// Adds the step `_og_placed`: the step `_og_rows`, with `_og_home` (the stored path in its
/// normal form), `_og_owner`, `_og_path` and the owner's `_og_history`.
pub(crate) fn place(
    definition: &Definition,
    tables: &Tables,
    query: Select,
    reach: Reach,
) -> Select {
    steps(definition, tables, query, reach, definition.path_rule.lookup.as_ref(), true)
}

/// The same without `_og_history`, which only a key with several copies needs. Unless `has_lookups`,
/// no row may have an `_og_lookup`.
pub(crate) fn place_lone(
    definition: &Definition,
    query: Select,
    reach: Reach,
    has_lookups: bool,
) -> Select {
    let lookup = definition.path_rule.lookup.as_ref().filter(|_| has_lookups);
    steps(definition, &Tables::of(definition), query, reach, lookup, false)
}

fn steps(
    definition: &Definition,
    tables: &Tables,
    query: Select,
    reach: Reach,
    lookup: Option<&PathLookup>,
    has_history: bool,
) -> Select {
    let owner = |path| paths::owner_of(&definition.path_rule, path);
    let among = |id: &str| match &reach {
        Reach::Needed(rows) => Some(rows.clone().item(id)),
        Reach::All => None,
    };
    let rows = Select::from(step(tables.step("_og_rows"))).item("*");
    let rows = rows.named(normalized("_og_stored"), "_og_home");
    let stored_owner = owner("_og_stored");
    let looked_up_owner = format!("ifNull(_og_lookup, {stored_owner})");
    let mut owner_ids = among(&looked_up_owner).map(Query::from);
    let owned = match lookup.map(|lookup| &lookup.table) {
        None => rows.named("_og_home", "_og_base").named(stored_owner, "_og_owner"),
        Some(None) => rows.named("_og_home", "_og_base").named(&looked_up_owner, "_og_owner"),
        Some(Some(table)) => {
            let found = tables.history.looked_up(table.as_str(), among("_og_lookup"));
            let found_owners = Select::from(found.clone()).item(owner("_og_found"));
            owner_ids = among(&stored_owner).map(|ids| union([ids, found_owners]));
            let found = found.named(owner("_og_found"), "_og_found_owner");
            rows.named("if(_og_found = '', _og_home, _og_found)", "_og_base")
                .named(format!("if(_og_found = '', {stored_owner}, _og_found_owner)"), "_og_owner")
                .join(Join::left(found, "_og_lookups").on("_og_lookup = _og_looked_up"))
        }
    };
    let placed = Select::from(step(tables.step("_og_owned"))).item("*");
    let exclusion = &definition.exclusion;
    let name = if exclusion.is_in_force() { "_og_spot" } else { "_og_path" };
    let placed = match definition.path_rule.follows_hierarchy {
        true => {
            let history =
                "arraySort(groupArray((version, recorded, traversal_path))) AS _og_history";
            let owners = tables.history.namespaces(owner_ids).items(has_history.then_some(history));
            placed
                .named("if(_og_current = '', _og_base, _og_current)", name)
                .join(Join::left(owners, "_og_owners").on("_og_owner = _og_namespace"))
        }
        false => placed.named("_og_base", name),
    };
    let query = query.with(&tables.step("_og_owned"), owned);
    if !exclusion.is_in_force() {
        return query.with(&tables.step("_og_placed"), placed);
    }
    let path = match definition.tenant {
        Some(_) => format!("if(ifNull(_og_lookup, 0) = {OF_ERASED_TENANT}, {ERASED}, {name})"),
        None => tables.history.after_exclusion(exclusion, name),
    };
    let sorted = Select::from(step(tables.step("_og_located"))).item("*").named(path, "_og_path");
    query.with(&tables.step("_og_located"), placed).with(&tables.step("_og_placed"), sorted)
}
