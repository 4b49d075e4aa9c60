//! Counts the rows that a refresh would remove because the lake no longer yields them. Those that are
//! erased or withheld do not count.

use sql::{Select, union};

use super::stage::staged;
use crate::bind::Definition;
use crate::emit::source::{Tables, read};
use crate::names::layout::Own;

fn applied(definition: &Definition) -> Select {
    Select::from_final(definition.own_table(Own::Ledger)).filter("_og_applied AND NOT _deleted")
}

/// Its `rows` in the graph.
pub fn count_applied(definition: &Definition) -> Select {
    applied(definition).named("count()", "rows")
}

/// The `rows` that it has beyond those that the whole source now yields for their keys.
pub fn count_missing(definition: &Definition) -> Select {
    let mut narrow =
        Definition { exclusion: Default::default(), tenant: None, ..definition.clone() };
    narrow.outputs.clear();
    narrow.searches.clear();
    narrow.joins.retain(|join| join.decides_rows);
    let tables = Tables::of(&narrow);
    let current =
        read::judged(&narrow, &tables, read::rows_of_whole_keys(&narrow, &tables, &[], None));
    let sides = [(current.filter("_og_applied"), -1), (applied(definition).sequential(), 1)];
    let sides = sides
        .map(|(rows, it)| Select::from(rows.item("_og_key").named(it, "_og_weight")).item("*"));
    surplus(Select::from(union(sides)), "_og_weight")
}

/// The same for the resolved `{batch}`.
pub fn count_in_batch(definition: &Definition) -> Select {
    let stays = format!(
        "_og_applied OR NOT ({})",
        definition.exclusion.unless_left_out("true", "_og_path")
    );
    let weight = format!("if(_og_side = 'old', toInt8(_og_applied), -toInt8({stays}))");
    surplus(staged(definition, &["old", "new"]), &weight)
}

fn surplus(rows: Select, weight: &str) -> Select {
    let keys =
        rows.named(format!("greatest(sum({weight}), 0)"), "_og_surplus").group_by(["_og_key"]);
    Select::from(keys).named("toUInt64(sum(_og_surplus))", "rows")
}
