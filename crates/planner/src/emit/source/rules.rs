//! The rules: which path a row has, and which of its copies is current. Every statement that
//! decides either does so through these steps.

use super::rows;
use crate::bind::Definition;
use crate::emit::paths;
use crate::emit::paths::normalized;
use sql::{Select, union};

const BY_VERSION: &str = "_og_version DESC, _og_copy";
const LAST_INSERT: &str = "_og_partition DESC, _og_arrival DESC, _og_hash DESC";

/// How much of the history of paths to load.
pub(crate) enum Reach {
    /// Only what these rows need. They are given without items, and read once more: naming the
    /// step instead would make the server plan all of it again.
    Needed(Select),
    All,
}

/// Adds the step `_og_placed`: the step `_og_rows`, with `_og_home` (the stored path in its
/// normal form), `_og_owner`, `_og_path` and the owner's `_og_history`.
pub(crate) fn place(definition: &Definition, query: Select, reach: Reach) -> Select {
    place_as(definition, "", query, reach)
}

/// The server does not find a step that is named as one of the query around it, so the names of
/// an inner query's steps take a `suffix`.
fn place_as(definition: &Definition, suffix: &str, query: Select, reach: Reach) -> Select {
    let [rows, owned_step, placed_step] =
        ["rows", "owned", "placed"].map(|it| format!("_og_{it}{suffix}"));
    let owner = |path| paths::owner_of(&definition.placement, path);
    let among = |id: &str| match &reach {
        Reach::Needed(rows) => Some(rows.clone().item(id)),
        Reach::All => None,
    };
    let homed = Select::from(rows).item("*").named(normalized("_og_stored"), "_og_home");
    let stored_owner = owner("_og_stored");
    let looked_up_owner = format!("ifNull(_og_lookup, {stored_owner})");
    let mut owner_ids = among(&looked_up_owner).map(|ids| ids.to_string());
    let owned = match definition.placement.lookup.as_ref().map(|lookup| &lookup.table) {
        None => homed.named("_og_home", "_og_base").named(stored_owner, "_og_owner"),
        Some(None) => homed.named("_og_home", "_og_base").named(&looked_up_owner, "_og_owner"),
        Some(Some(table)) => {
            let found = definition.history.looked_up(table.as_str(), among("_og_lookup"));
            let found_owners = Select::from(sql::nested(&found)).item(owner("_og_found"));
            owner_ids = among(&stored_owner).map(|ids| union([ids, found_owners]).to_string());
            let found = found.named(owner("_og_found"), "_og_found_owner");
            homed
                .named("if(_og_found = '', _og_home, _og_found)", "_og_base")
                .named(format!("if(_og_found = '', {stored_owner}, _og_found_owner)"), "_og_owner")
                .join(format!(
                    "LEFT JOIN {} AS _og_lookups ON _og_lookup = _og_looked_up",
                    sql::nested(found)
                ))
        }
    };
    let placed = Select::from(&owned_step).item("*");
    let placed = match definition.placement.follows_hierarchy {
        true => {
            let history = "arraySort(groupArray((version, recorded, traversal_path)))";
            let owners = definition.history.namespaces(owner_ids);
            placed.named("if(_og_current = '', _og_base, _og_current)", "_og_path").join(format!(
                "LEFT JOIN {} AS _og_owners ON _og_owner = _og_namespace",
                sql::nested(owners.named(history, "_og_history"))
            ))
        }
        false => placed.named("_og_base", "_og_path"),
    };
    query.with(&owned_step, owned).with(&placed_step, placed)
}

/// Adds the step `_og_judged`: of `_og_placed`, the winner of each copy. `_og_is_current` is set on
/// the one that is its row's current state, if any is, and `_og_applied` if that passes the filter.
pub(crate) fn judge(definition: &Definition, query: Select) -> Select {
    let copies = winners(definition, Select::from("_og_placed").item("*"));
    judge_winners(definition, query.with("_og_copies", copies), "_og_copies")
}

/// Leaves one row of each copy.
pub(crate) fn winners(definition: &Definition, rows: Select) -> Select {
    let (copy, order) = copy_and_order(definition);
    rows.then(format!("ORDER BY {copy}, {order}")).then(format!("LIMIT 1 BY {copy}"))
}

/// The same as [`judge`], for a step that holds nothing but placed winners.
pub(crate) fn judge_winners(definition: &Definition, query: Select, winners: &str) -> Select {
    let (query, judged) = verdicts(definition, query, winners, row_columns(definition));
    if !definition.has_siblings() {
        return query.with("_og_judged", judged);
    }
    // Of rows under one sorting key the last insert leads, whatever path each is stored under.
    let preference =
        match definition.reading.stored.is_some() && !definition.reading.copy_has_one_path {
            true => BY_VERSION,
            false => preference(definition),
        };
    let place = format!(
        "row_number() OVER (\n    PARTITION BY _og_key\n    ORDER BY _og_applied DESC, {preference}, {LAST_INSERT}\n)"
    );
    let led = Select::from("_og_decided").item("*");
    let led = led.named(format!("_og_applied AND {place} > 1"), "_og_is_sibling");
    query.with("_og_decided", judged).with("_og_judged", led)
}

/// A short cut that is right only for keys with one row. All rows of the others get `_og_is_sibling`.
pub(crate) fn judge_lone_winners(definition: &Definition, query: Select, winners: &str) -> Select {
    let (query, judged) = verdicts(definition, query, winners, "_og_key");
    let [first, last] =
        ["min", "max"].map(|it| format!("{it}(_og_row) OVER (PARTITION BY _og_key)"));
    let is_sibling =
        definition.has_siblings().then(|| format!("{first} != {last} AS _og_is_sibling"));
    query.with("_og_judged", judged.items(is_sibling))
}

/// The query with one more step, and the verdicts that follow from it. `row` names a row.
fn verdicts(definition: &Definition, query: Select, winners: &str, row: &str) -> (Select, Select) {
    let decided = decided(definition, "_og_ranked", row, "");
    (
        query.with("_og_ranked", ranked(definition, winners, row, "")),
        decided.named("_og_is_current AND _og_passes", "_og_applied"),
    )
}

/// The key and the hash of each live lake row that cannot be current. It computes none of the
/// author's values, so it cannot fail on one.
pub(crate) fn superseded(definition: &Definition, conditions: &[String]) -> Select {
    let rows = rows::identities(definition, conditions)
        .named("CAST(NULL, 'Nullable(Int64)')", "_og_lookup");
    let reach = match conditions {
        [] => Reach::All,
        _ => Reach::Needed(Select::from(sql::nested(&rows))),
    };
    let (copy, order) = copy_and_order(definition);
    let copies = Select::from("_og_placed_first").item("*");
    let copies = copies.named(
        format!("row_number() OVER (PARTITION BY {copy} ORDER BY {order}) > 1"),
        "_og_loses",
    );
    // A row without an owner finds its path through the author's values, and that can decide.
    let may_be_current = match definition.placement.lookup {
        Some(_) => {
            "_og_is_current OR (NOT _og_loses AND _og_version = _og_best.1 AND (_og_owner = 0 OR _og_best.3 = 0))"
        }
        None => "_og_is_current",
    };
    place_as(
        definition,
        "_first",
        Select::from("_og_judged_first").with("_og_rows_first", rows),
        reach,
    )
    .with("_og_copies_first", copies)
    .with(
        "_og_ranked_first",
        ranked(definition, "_og_copies_first", row_columns(definition), "_og_loses, "),
    )
    .with(
        "_og_judged_first",
        decided(definition, "_og_ranked_first", row_columns(definition), " AND NOT _og_loses"),
    )
    .items(["_og_key AS _og_old_key", "_og_hash AS _og_old_hash"])
    .named(true, "_og_is_superseded")
    .filter("NOT _og_tombstone")
    .then("GROUP BY _og_key, _og_hash")
    .then(format!("HAVING NOT max({may_be_current})"))
}

/// The columns that name a row.
pub(crate) fn row_columns(definition: &Definition) -> &'static str {
    if definition.has_siblings() { "_og_key, _og_row" } else { "_og_key" }
}

/// The columns that name a copy, and the order in which its winner comes first.
pub(crate) fn copy_and_order(definition: &Definition) -> (String, String) {
    (format!("{}, _og_copy", row_columns(definition)), format!("_og_version DESC, {LAST_INSERT}"))
}

/// Among live copies.
fn preference(definition: &Definition) -> &'static str {
    match definition.is_join() {
        // A join's rows are not written again when their path changes, so it must not count.
        true => BY_VERSION,
        false => "_og_version DESC, _og_home != _og_path, _og_copy",
    }
}

/// Tells each copy about its row's candidate. Showing the candidate all tombstones instead would
/// take their number times that of the copies.
fn ranked(definition: &Definition, copies: &str, row: &str, last: &str) -> Select {
    let best = "(_og_version, CAST(_og_home, 'String'), _og_owner, _og_home = _og_path)";
    Select::from(copies)
        .item("*")
        .named("row_number() OVER _og_by_rank = 1", "_og_is_candidate")
        .named(format!("first_value({best}) OVER _og_by_rank"), "_og_best")
        .then(format!(
            "WINDOW _og_by_rank AS (\n    PARTITION BY {row}\n    ORDER BY {last}_og_tombstone, {}\n)",
            preference(definition),
        ))
}

/// Adds `_og_is_current`. Only the tombstones that meet `further` count.
fn decided(definition: &Definition, ranked: &str, row: &str, further: &str) -> Select {
    let deletes =
        tombstone_deletes(definition).map(|test| format!(" AND {test}")).unwrap_or_default();
    let is_deleted = format!(
        "max(_og_tombstone{further} AND _og_version > _og_best.1{deletes}) OVER (PARTITION BY {row})",
    );
    let is_current = format!("_og_is_candidate AND NOT _og_tombstone AND NOT {is_deleted}");
    Select::from(ranked).item("*").named(is_current, "_og_is_current")
}

/// Whether a newer tombstone in another copy deletes the row, rather than clearing a place
/// that it has left. Without paths it always does.
fn tombstone_deletes(definition: &Definition) -> Option<String> {
    definition.reading.stored.as_ref()?;
    let mut cases = vec![
        "_og_home = _og_best.2, true".to_owned(),
        format!(
            "_og_home = '0/' OR {} != _og_best.3, false",
            paths::owner_of(&definition.placement, "_og_stored")
        ),
    ];
    if definition.placement.follows_hierarchy {
        // The owner's paths up to the tombstone's version, the latest first.
        let held =
            "arrayReverse(arrayFilter(_og_entry -> _og_entry.1 <= _og_version, _og_history)).3";
        cases.push(format!(
            "_og_owner = _og_best.3 AND hasAll({held} AS _og_held, [_og_best.2, _og_home]),\n\
             indexOf(_og_held, _og_home) < indexOf(_og_held, _og_best.2)"
        ));
    }
    cases.push("NOT _og_best.4".to_owned());
    Some(format!("multiIf{}", sql::nested(cases.join(",\n"))))
}
