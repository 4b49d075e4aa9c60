//! Where several rows can yield one node, the ledgers *hold* them all. The node comes from the best: one
//! of the first source that has any, and there the newest.

use sql::{Insert, Select, TableRef, union};

use super::apply::{insert, staged_values};
use super::stage::applied;
use crate::bind::{Definition, Holder, Target, TargetKind};
use crate::emit::parameters::stamp;
use crate::names::layout::Own;
use crate::schema::directory::NO_ENTRY;

/// Writes the nodes of `{batch}`, and tombstones for the other places that they may have been in.
pub(super) fn derive_touched(definition: &Definition, target: &Target) -> Insert {
    let batch = || applied(definition, &["old", "new"]);
    let touched = |column| sql::is_in(column, batch().item("_og_id"));
    let holders = ranked(target, |holder| {
        let (ledger, rows) = ledger(definition, holder);
        match holder.is_keyed_by_id {
            true => rows.filter(touched("_og_key")),
            false => {
                let keys = Select::from(ledger).item("_og_key").filter(touched("_og_id"));
                rows.filter(sql::is_in("_og_key", keys)).filter(touched("_og_id"))
            }
        }
    });
    let old = applied(definition, &["old"]).items(staged_values(target)).named("false", "_og_wins");
    let mut rows = Select::from(union([holders, old]));
    rows = rows.order_by(["_og_wins DESC"]).limit_by(1, target.place.iter().map(sql::column));
    if target.kind == TargetKind::Directory {
        // Each entry that is written has its readers read their rows again, and most changes keep theirs.
        let entry = "(_og_on, _og_id)";
        let kept =
            target.table.live_rows().item(entry).filter(sql::global_in(entry, batch().item(entry)));
        rows = Select::from(rows.item("*"))
            .filter(format!("(NOT _og_wins OR {})", sql::not_in(entry, kept)));
    }
    write(target, rows)
}

/// Writes all nodes. Another source may have written some, so only the differences from those.
pub fn derive_all(definition: &Definition) -> Option<Insert> {
    let target = definition.target.as_ref().filter(|_| definition.shares_nodes())?;
    let winners = winners(target, |holder| ledger(definition, holder).1);
    if !definition.has_peers() {
        return Some(write(target, winners));
    }
    let stored = target.columns.iter().map(|(name, _)| sql::name(name));
    let stored = target.table.live_rows().items(stored).item("false");
    let values = sql::list(staged_values(target));
    let rows = Select::from(union([winners.item("*"), stored]))
        .qualify(format!("count() OVER (PARTITION BY sipHash128(toString(tuple({values})))) = 1"))
        .order_by(["_og_wins DESC"])
        .limit_by(1, target.place.iter().map(sql::column));
    Some(write(target, rows))
}

/// The row that gives each node, among the `rows` of the holders.
pub(crate) fn winners(target: &Target, rows: impl Fn(&Holder) -> Select) -> Select {
    Select::from(ranked(target, rows)).filter("_og_wins")
}

pub(crate) fn write(target: &Target, rows: Select) -> Insert {
    let has_entry = (target.kind == TargetKind::Directory).then(|| format!("_og_on != {NO_ENTRY}"));
    insert(target, rows.items(staged_values(target)).items(stamp("_og_wins")).filters(has_entry))
}

/// A holder's ledger, and its applied rows.
fn ledger(definition: &Definition, holder: &Holder) -> (TableRef, Select) {
    let ledger = definition.layout.qualify(definition.layout.own(Own::Ledger, &holder.name));
    (ledger.clone(), Select::from_final(ledger).filter("_og_applied AND NOT _deleted"))
}

/// The target's values in the `rows` of all holders, with `_og_wins` set on the best of each node.
fn ranked(target: &Target, rows: impl Fn(&Holder) -> Select) -> Select {
    let rows = |holder: &Holder| {
        rows(holder).filters(holder.is_keyed_by_id.then_some("NOT _og_is_sibling"))
    };
    let (rows, order) = match target.holders.as_slice() {
        [only] => (rows(only), "_og_version DESC, _og_key DESC"),
        all => {
            let each = all.iter().zip(0..).map(|(holder, number): (_, u32)| {
                let rank = ["_og_version", "toInt128(_og_key) AS _og_any_key"];
                rows(holder).items(staged_values(target)).items(rank).named(number, "_og_source")
            });
            (Select::from(union(each)), "_og_source, _og_version DESC, _og_any_key DESC")
        }
    };
    rows.items(staged_values(target))
        .named(format!("row_number() OVER (PARTITION BY _og_id ORDER BY {order}) = 1"), "_og_wins")
}
