//! Writes a resolved batch into the graph. Each statement can be run again with a later stamp.

use sql::{Insert, Join, Query, Select, union};

use super::stage::{Force, applied};
use super::{edges, holders, stage};
use crate::bind::{Definition, Target};
use crate::emit::parameters::{names, stamp};
use crate::names::layout::Own;
use crate::schema::exclusion::{ERASED, is_withheld};
use crate::schema::{PATH, STAMP as STAMP_COLUMNS};

/// The statements that apply a batch.
#[derive(Debug, Clone)]
pub struct ApplyStatements {
    /// These can run side by side.
    pub direct: Vec<Insert>,
    /// These follow, and read what other definitions write too. Each takes a new stamp, and no two
    /// may overlap, or an older answer could be written last.
    pub derived: Vec<Insert>,
}

/// What is known of a resolved batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BatchKind {
    Any,
    /// Its keys are [lone](super::lone).
    Lone,
    /// It only gives lone keys another path, and holds no lake rows.
    Move,
}

pub fn apply(definition: &Definition, force: Force, kind: BatchKind) -> ApplyStatements {
    let mut direct = write_ledger(definition);
    let mut derived = Vec::new();
    match &definition.target {
        Some(target) if definition.shares_nodes() => {
            derived.push(holders::derive_touched(definition, target))
        }
        Some(target) if kind == BatchKind::Move && stage::needs_lake_row(definition) => {
            direct.push(copy_nodes(definition, target));
            // Until every node is at its new path, the old one holds its only values.
            derived.push(insert(target, left_places(definition, target)));
        }
        Some(target) => direct.push(write_target(definition, target)),
        None => {}
    }
    for routes in edges::routes_by_table(definition, false) {
        direct.push(edges::write_edges(definition, &routes, force, kind != BatchKind::Any));
    }
    for routes in edges::routes_by_table(definition, true) {
        direct.push(edges::write_claims(definition, &routes));
        derived.push(edges::derive_touched_edges(definition, &routes));
    }
    ApplyStatements { direct, derived }
}

/// The applied rows that go to the target table. Of a node's siblings, only the first does.
pub(crate) fn reaching_target(definition: &Definition, applied: Select) -> Select {
    applied.filters(
        (definition.has_siblings() && !definition.is_join()).then_some("NOT _og_is_sibling"),
    )
}

/// A join cache keeps siblings under keys of their own, which sort below the others.
pub(crate) fn key_in_join_cache(data_type: &str) -> String {
    format!(
        "if(_og_is_sibling, CAST({} + bitShiftRight(cityHash64(_og_key, _og_row), 2), {}), _og_key)",
        sql::int128(if data_type == "Int64" { i64::MIN.into() } else { i128::MIN }),
        sql::text(data_type),
    )
}

/// What fills each column of the target table.
pub(crate) fn target_values(definition: &Definition, target: &Target) -> Vec<String> {
    let own_key = key_in_join_cache(definition.key().data_type);
    let is_replaced =
        |value: &str| value == "_og_key" && definition.is_join() && definition.has_siblings();
    staged_values(target).map(|it| if is_replaced(&it) { own_key.clone() } else { it }).collect()
}

/// The ledger's columns that some of `rows` fill, with those rows. No erased row is among them.
pub(crate) fn reaching_ledger(definition: &Definition, rows: Select) -> Vec<(Vec<String>, Select)> {
    let rows = rows.filters(definition.has_erasures().then(|| format!("_og_path != {ERASED}")));
    let groups = match definition.follows_enrolment() {
        true => vec![
            (
                definition.ledger_columns(),
                rows.clone().filter(format!("NOT {}", is_withheld("_og_path"))),
            ),
            (definition.withheld_columns(), rows.filter(is_withheld("_og_path"))),
        ],
        false => vec![(definition.ledger_columns(), rows)],
    };
    let selected = groups.into_iter().map(|(columns, rows)| {
        let columns = names(columns);
        let rows = rows.items(columns.iter().map(sql::column));
        (columns, rows)
    });
    selected.collect()
}

fn write_ledger(definition: &Definition) -> Vec<Insert> {
    let groups = reaching_ledger(definition, stage::staged(definition, &["old", "new", "noted"]));
    let inserts = groups.into_iter().map(|(columns, rows)| {
        let columns = columns.iter().map(String::as_str).chain(STAMP_COLUMNS);
        Insert::new(
            &definition.own_table(Own::Ledger),
            columns,
            rows.items(stamp("_og_side != 'old'")),
        )
    });
    inserts.collect()
}

fn write_target(definition: &Definition, target: &Target) -> Insert {
    let new = reaching_target(definition, applied(definition, &["new"]));
    let live = match stage::needs_lake_row(definition) {
        true => {
            let read = stage::staged(definition, &["read"])
                .item("* EXCEPT _og_path")
                .limit_by(1, ["_og_key", "_og_hash"]);
            let verdicts = new.items(["_og_key", "_og_hash", "_og_path"]);
            Select::from(read.aliased("_og_read"))
                .join(Join::inner(verdicts, "_og_verdicts").using(["_og_key", "_og_hash"]))
        }
        false => new,
    };
    let live = live.items(target_values(definition, target)).items(stamp("true"));
    insert(target, union([live, left_places(definition, target)]))
}

/// A tombstone for each place in the target table that the batch leaves empty.
fn left_places(definition: &Definition, target: &Target) -> Select {
    let [old, new] =
        ["old", "new"].map(|side| reaching_target(definition, applied(definition, &[side])));
    let place = format!(
        "(_og_key, cityHash64(tuple({})))",
        sql::list(target.place.iter().map(sql::column))
    );
    let left = old.filter(sql::not_in(&place, new.item(&place)));
    left.items(target_values(definition, target)).items(stamp("false"))
}

/// Writes the nodes of a move at their new paths, with the values that they have at the old ones.
fn copy_nodes(definition: &Definition, target: &Target) -> Insert {
    let old = || applied(definition, &["old"]);
    let stored = target.columns.iter().filter(|(name, _)| name != PATH);
    let stored =
        stored.map(|(name, staged)| format!("{} AS {}", sql::name(name), sql::column(staged)));
    let in_paths = target.table.column(PATH).map(|_| sql::global_in(PATH, old().item("_og_path")));
    let nodes = target.table.live_rows_of(old(), "_og_key").items(stored).filters(in_paths);
    let places = applied(definition, &["new"]).items(["_og_key", "_og_path"]);
    let rows = Select::from(nodes.aliased("_og_nodes"))
        .join(Join::inner(places, "_og_places").using(["_og_key"]));
    insert(target, rows.items(staged_values(target)).items(stamp("true")))
}

/// The staged columns that fill the target's.
pub(super) fn staged_values(target: &Target) -> impl Iterator<Item = String> {
    target.columns.iter().map(|(_, staged)| sql::column(staged))
}

pub(super) fn insert(target: &Target, query: impl Into<Query>) -> Insert {
    let columns = target.columns.iter().map(|(name, _)| name.as_str()).chain(STAMP_COLUMNS);
    Insert::new(&target.table.qualified(), columns, query)
}
