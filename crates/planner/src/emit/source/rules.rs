//! The rules that say which of a row's copies is current.
//!
//! | Term | Is |
//! |---|---|
//! | winner | the newest lake row of one copy |
//! | candidate | the best live winner of a row. It is current unless a newer tombstone deletes the row. |
//! | sibling | a current row that gives no node, since a newer row has its key |

use sql::{Select, step};

use crate::bind::Definition;
use crate::emit::paths;

const BY_VERSION: &str = "_og_version DESC, _og_copy";
const LAST_INSERT: &str = "_og_partition DESC, _og_arrival DESC, _og_hash DESC";

/// Adds the step `_og_judged`: of `_og_placed`, the winner of each copy. `_og_is_current` is set on
/// the one that is its row's current state, if any is, and `_og_applied` if that passes the filter.
/// The name of each step ends in `suffix`.
pub(crate) fn judge(definition: &Definition, suffix: &str, query: Select) -> Select {
    let placed = Select::from(step(format!("_og_placed{suffix}"))).item("*");
    let copies = format!("_og_copies{suffix}");
    judge_winners(definition, suffix, query.with(&copies, winners(definition, placed)), &copies)
}

/// Leaves one row of each copy.
pub(crate) fn winners(definition: &Definition, rows: Select) -> Select {
    let (copy, order) = copy_and_order(definition);
    rows.order_by([&copy, &order]).limit_by(1, [copy])
}

/// The same as [`judge`], for a step that holds nothing but placed winners.
pub(crate) fn judge_winners(
    definition: &Definition,
    suffix: &str,
    query: Select,
    winners: &str,
) -> Select {
    let [decided, judged] = ["_og_decided", "_og_judged"].map(|it| format!("{it}{suffix}"));
    let (query, verdicts) = verdicts(definition, suffix, query, winners, row_columns(definition));
    if !definition.has_siblings() {
        return query.with(&judged, verdicts);
    }
    // Among rows with one sorting key the last insert gives the node, whatever path each is stored under.
    let preference =
        match definition.reading.stored.is_some() && !definition.reading.copy_has_one_path {
            true => BY_VERSION,
            false => preference(definition),
        };
    let rank = format!(
        "row_number() OVER (\n    PARTITION BY _og_key\n    ORDER BY _og_applied DESC, {preference}, {LAST_INSERT}\n)"
    );
    let rows = Select::from(step(&decided)).item("*");
    let rows = rows.named(format!("_og_applied AND {rank} > 1"), "_og_is_sibling");
    query.with(&decided, verdicts).with(&judged, rows)
}

/// A short cut that is right only for keys with one row. All rows of the others get `_og_is_sibling`.
pub(crate) fn judge_lone_winners(definition: &Definition, query: Select, winners: &str) -> Select {
    let (query, judged) = verdicts(definition, "", query, winners, "_og_key");
    let [first, last] =
        ["min", "max"].map(|it| format!("{it}(_og_row) OVER (PARTITION BY _og_key)"));
    let is_sibling =
        definition.has_siblings().then(|| format!("{first} != {last} AS _og_is_sibling"));
    query.with("_og_judged", judged.items(is_sibling))
}

/// The query with one more step, and the verdicts that follow from it. `row` names a row.
fn verdicts(
    definition: &Definition,
    suffix: &str,
    query: Select,
    winners: &str,
    row: &str,
) -> (Select, Select) {
    let name = format!("_og_ranked{suffix}");
    let is_applied =
        definition.exclusion.unless_left_out("_og_is_current AND _og_passes", "_og_path");
    (
        query.with(&name, ranked(definition, winners, row, "")),
        decided(definition, &name, row, "").named(is_applied, "_og_applied"),
    )
}

/// Finishes a query that has the step `_og_placed` and reads `_og_judged`, both with `suffix`. It
/// then yields the key and the hash of each live lake row that cannot be current. It needs none of
/// the author's values, so it cannot fail on one.
pub(super) fn superseded(definition: &Definition, suffix: &str, query: Select) -> Select {
    let [placed, copies, ranks, judged] =
        ["placed", "copies", "ranked", "judged"].map(|it| format!("_og_{it}{suffix}"));
    let ((copy, order), row) = (copy_and_order(definition), row_columns(definition));
    let loses = format!("row_number() OVER (PARTITION BY {copy} ORDER BY {order}) > 1");
    // A row without an owner finds its path through the author's values, and its path can decide.
    let may_be_current = match definition.path_rule.lookup {
        Some(_) => {
            "_og_is_current OR (NOT _og_loses AND _og_version = _og_best.1 AND (_og_owner = 0 OR _og_best.3 = 0))"
        }
        None => "_og_is_current",
    };
    query
        .with(&copies, Select::from(step(placed)).item("*").named(loses, "_og_loses"))
        .with(&ranks, ranked(definition, &copies, row, "_og_loses, "))
        .with(&judged, decided(definition, &ranks, row, " AND NOT _og_loses"))
        .named("_og_key", "_og_old_key")
        .named("_og_hash", "_og_old_hash")
        .named(true, "_og_is_superseded")
        .filter("NOT _og_tombstone")
        .group_by(["_og_key", "_og_hash"])
        .having(format!("NOT max({may_be_current})"))
}

/// The columns that name a row.
pub(crate) fn row_columns(definition: &Definition) -> &'static str {
    if definition.has_siblings() { "_og_key, _og_row" } else { "_og_key" }
}

/// The columns that name a copy, and the order in which its winner comes first.
pub(crate) fn copy_and_order(definition: &Definition) -> (String, String) {
    (format!("{}, _og_copy", row_columns(definition)), format!("_og_version DESC, {LAST_INSERT}"))
}

/// The order of live copies, the best first.
fn preference(definition: &Definition) -> &'static str {
    match definition.is_join() || definition.path_rule.joined.is_some() {
        // A join's rows are not written again when their path changes, so it must not count. Nor may a
        // path that a join gives, which is not known yet when superseded rows are looked for.
        true => BY_VERSION,
        false => "_og_version DESC, _og_home != _og_path, _og_copy",
    }
}

/// Gives each copy its row's candidate as `_og_best`. Giving the candidate all tombstones instead
/// would take quadratic memory.
fn ranked(definition: &Definition, copies: &str, row: &str, last: &str) -> Select {
    let best = "(_og_version, CAST(_og_home, 'String'), _og_owner, _og_home = _og_path)";
    let order = format!("{last}_og_tombstone, {}", preference(definition));
    Select::from(step(copies))
        .item("*")
        .named("row_number() OVER _og_by_rank = 1", "_og_is_candidate")
        .named(format!("first_value({best}) OVER _og_by_rank"), "_og_best")
        .window("_og_by_rank", format!("\n    PARTITION BY {row}\n    ORDER BY {order}\n"))
}

/// Adds `_og_is_current`. Only the tombstones that meet `further` count.
fn decided(definition: &Definition, ranked: &str, row: &str, further: &str) -> Select {
    let deletes =
        tombstone_deletes(definition).map(|test| format!(" AND {test}")).unwrap_or_default();
    let is_deleted = format!(
        "max(_og_tombstone{further} AND _og_version > _og_best.1{deletes}) OVER (PARTITION BY {row})",
    );
    let is_current = format!("_og_is_candidate AND NOT _og_tombstone AND NOT {is_deleted}");
    Select::from(step(ranked)).item("*").named(is_current, "_og_is_current")
}

/// Whether a newer tombstone in another copy deletes the row, rather than clearing a place
/// that it has left. Without paths it always does.
fn tombstone_deletes(definition: &Definition) -> Option<String> {
    definition.reading.stored.as_ref()?;
    let owner = paths::owner_of(&definition.path_rule, "_og_stored");
    let is_apart = format!("_og_home = '0/' OR {owner} != _og_best.3, false");
    let mut cases = vec!["_og_home = _og_best.2, true".to_owned(), is_apart];
    if definition.path_rule.follows_hierarchy {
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
