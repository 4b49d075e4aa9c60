//! Decides what becomes of each copy in a chunk. `{batch}` names one try at it.
//!
//! | Verdict | The row | The copy |
//! |---|---|---|
//! | `viewed` | is yielded once, at a path that is not outdated | gives way to what is yielded |
//! | `carried` | is yielded not at all, several times, without an owner, or maybe as another row | goes to its owner's path |
//! | `deleted` | is deleted, by its base tables or by what is yielded | is tombstoned |
//! | `stuck` | is yielded only at an outdated path | stays |
//! | `unclear` | may or may not be deleted | stays |
//! | `unowned` | has no owner as yet | stays, and belongs there |
//!
//! That no base table holds a key proves nothing, since a TTL or a truncation does that too. Only
//! the table's own tombstones can then show that the row was deleted.

use sql::{Insert, Join, Select, union};

use super::base::Base;
use super::{TableRepair, copies, successor};
use crate::bind::arrival;
use crate::emit::parameters::BATCH;
use crate::emit::paths::normalized;
use crate::schema::Column;

const VERDICT: &str = "multiIf(
    _og_unclear > 0 OR _og_bases > 1, if(_og_home = '', 'unowned', 'unclear'),
    _og_is_deleted, 'deleted',
    _og_fit = 'gone' AND _og_live = 1, 'deleted',
    _og_any_gone, if(_og_home = '', 'unowned', 'unclear'),
    _og_divided AND _og_home != '' AND _og_given_owner != _og_owner, 'carried',
    _og_fit = 'outdated', 'stuck',
    _og_is_single AND _og_given_path != _og_from AND (_og_fit = 'current' OR _og_home = ''), 'viewed',
    _og_home = '', 'unowned',
    _og_grave != '' AND _og_last_version > _og_version, if(_og_grave = _og_home, 'deleted', 'unclear'),
    'carried'
)";

pub(super) fn verdict_columns(repair: &TableRepair) -> Vec<Column> {
    let own = [
        ("_og_batch", "UInt64"),
        ("_og_key", "String"),
        ("_og_seen", "UInt64"),
        ("_og_verdict", "String"),
        ("_og_to", "String"),
        ("_og_next_place", "String"),
    ];
    let values = repair
        .table
        .stored()
        .filter_map(|it| Some(repair.column(&successor::alias(repair, "new", it)?, it)));
    let own = own.into_iter().map(|(name, it)| Column::new(name, it));
    copies::copy_columns(repair).into_iter().chain(own).chain(values).collect()
}

/// In order. They write only to the graph database.
pub fn judge(repair: &TableRepair) -> Vec<Insert> {
    let chunk = Select::from(repair.copies.qualified()).filter("_og_chunk = {chunk:UInt64}");
    let bases = repair.bases.iter().map(|base| base.stage_current(repair, &chunk));
    bases.chain([stage_verdicts(repair, &chunk)]).collect()
}

fn stage_verdicts(repair: &TableRepair, chunk: &Select) -> Insert {
    let to = "if(_og_verdict = 'viewed', _og_given_path, \
              if(endsWith(_og_from, '/'), _og_home, replaceRegexpOne(_og_home, '/$', '')))";
    let judged = Select::from(still_live(repair, chunk).aliased("_og_copies"))
        .item("*")
        .named(VERDICT, "_og_verdict")
        .named(to, "_og_to")
        .named("if(_og_verdict = 'viewed', _og_view, 0)", "_og_used_view")
        .join(Join::left(states(repair), "_og_states").on("_og_key = _og_stated"))
        .join(Join::left(best_yields(repair), "_og_yields").on("_og_key = _og_yielded"))
        .join(
            Join::left(newest_rows(repair, chunk), "_og_graves")
                .on("(_og_key, _og_owner) = _og_buried"),
        )
        .join(Join::left(current_paths(repair, chunk), "_og_homes").on("_og_owner = _og_housed"));
    let next_place = repair.table.place(|column| successor::alias(repair, "new", column));
    let rows = Select::from(judged)
        .item("*")
        .named("{chunk:UInt64}", "_og_chunk")
        .named(BATCH, "_og_batch")
        .items(successor::new_values(repair))
        .named(next_place, "_og_next_place");
    let columns = || repair.verdicts.columns.iter().map(|it| &it.name);
    let rows = Select::from(rows).items(columns());
    Insert::new(&repair.verdicts.qualified(), columns(), rows).reading_lake()
}

/// The staged copies that nothing has replaced, with their `old` values.
fn still_live(repair: &TableRepair, chunk: &Select) -> Select {
    let old = repair.table.shape.columns.keys().filter_map(|column| {
        Some(format!("{} AS {}", sql::name(column), successor::alias(repair, "old", column)?))
    });
    let staged = chunk.clone().items(["_og_place", "_og_version"]);
    let rows = repair
        .live_rows()
        .named(repair.key_tuple(), "_og_keys")
        .named(repair.key_text(|column, _| sql::name(column)), "_og_key")
        .named(format!("CAST({}, 'String')", sql::name(&repair.path)), "_og_from")
        .named(repair.owner("_og_from"), "_og_owner")
        .named(repair.place(), "_og_place")
        .named(sql::name(&repair.version), "_og_version");
    (rows.items(old).filters(repair.among(chunk, "_og_from")))
        .filter(sql::is_in("(_og_place, _og_version)", staged))
}

/// Each owner's current path, as `_og_home`.
fn current_paths(repair: &TableRepair, chunk: &Select) -> Select {
    let owners = chunk.clone().item(repair.owner("_og_from")).into();
    Select::from(repair.history.reader().unerased_namespaces(Some(owners)))
        .named("_og_namespace", "_og_housed")
        .named("_og_current", "_og_home")
}

/// What all base tables together say of each key. A key counts as deleted only if every table with
/// a TTL holds its tombstone, since its row may have expired there.
fn states(repair: &TableRepair) -> Select {
    let of = |base: &Base| {
        let rows = base.staged().items(["_og_state", "_og_live_copies", "_og_is_divided"]);
        let rows = rows.named(base.expires(), "_og_expires");
        rows.named("_og_key", "_og_stated").named("_og_seen", "_og_hash")
    };
    let expiring = repair.bases.iter().filter(|base| base.expires()).count();
    let is_deleted = format!("min(_og_state = 'deleted') AND countIf(_og_expires) = {expiring}");
    Select::from(union(repair.bases.iter().map(of)))
        .item("_og_stated")
        .named("sumIf(_og_live_copies, _og_state = 'live')", "_og_live")
        .named(is_deleted, "_og_is_deleted")
        .named("max(_og_is_divided)", "_og_divided")
        .named("countIf(_og_state = 'unclear')", "_og_unclear")
        .named("groupBitXor(_og_hash)", "_og_seen")
        .group_by(["_og_stated"])
}

/// For the keys that the base tables do not settle: the table's newest row under each owner,
/// with its path as `_og_grave` if it is a tombstone.
fn newest_rows(repair: &TableRepair, chunk: &Select) -> Select {
    let settled = Select::from(states(repair)).item("_og_stated");
    let settled = settled.filter("(_og_live > 0 OR _og_is_deleted)");
    let keys = (chunk.clone().filter(format!("{} != 0", repair.owner("_og_from"))))
        .filter(sql::not_in("toString(_og_keys)", settled));
    let (path, key) = (sql::name(&repair.path), repair.key_text(|column, _| sql::name(column)));
    let deleted_at = format!("if({}, {}, '')", sql::name(&repair.deleted), normalized(&path));
    let copies = Select::from(&repair.relation)
        .named(format!("({key}, {})", repair.owner(&path)), "_og_buried")
        .named(sql::name(&repair.version), "_og_last_version")
        .named(format!("CAST({deleted_at}, 'String')"), "_og_grave")
        .filter(repair.has_key_in(keys))
        .order_by(["_og_last_version DESC", &format!("{} DESC", arrival(true))])
        .limit_by(1, [repair.place()]);
    Select::from(copies)
        .item("*")
        .order_by(["_og_last_version DESC", "_og_grave"])
        .limit_by(1, ["_og_buried"])
}

/// One row for each key. A view that joins a table without `FINAL` can yield several.
fn best_yields(repair: &TableRepair) -> Select {
    let owner = repair.owner("_og_given_path");
    let fit = format!(
        "multiIf(_og_is_gone, 'gone', {owner} = 0, 'unowned', \
         _og_current != '' AND _og_current != {}, 'outdated', 'current')",
        normalized("_og_given_path")
    );
    let is_single = format!(
        "count() OVER (PARTITION BY _og_yielded, _og_fit) = 1 \
         AND uniqExact({owner}) OVER (PARTITION BY _og_yielded) = 1"
    );
    let owners = repair.history.reader().unerased_namespaces(None);
    Select::from(union(successor::yields(repair, Base::staged)).aliased("_og_rows"))
        .item("_og_rows.*")
        .named(fit, "_og_fit")
        .named(&owner, "_og_given_owner")
        .named(is_single, "_og_is_single")
        .named("max(_og_is_gone) OVER (PARTITION BY _og_yielded)", "_og_any_gone")
        .named("uniqExact(_og_base) OVER (PARTITION BY _og_yielded)", "_og_bases")
        .join(Join::left(owners, "_og_owners").on(format!("{owner} = _og_namespace")))
        .order_by(["indexOf(['current', 'outdated', 'unowned', 'gone'], _og_fit)"])
        .limit_by(1, ["_og_yielded"])
}
