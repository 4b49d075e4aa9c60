//! Finds what a lightweight `DELETE` has removed. It leaves the rows in their part, and only masks them.

use sql::{Insert, Select};

use super::find;
use crate::bind::Definition;
use crate::emit::source::{Tables, read};
use crate::names::layout::Own;

fn in_parts(parts: &[String]) -> String {
    format!("_part IN ({})", sql::texts(parts))
}

/// Queues the keys that the ledger has from one of the first `most` masked rows of these parts.
pub fn find_masked(definition: &Definition, parts: &[String], most: u64) -> Insert {
    let conditions = [in_parts(parts), "NOT _row_exists".into()];
    let masked = read::source_rows(definition, &Tables::of(definition), &conditions)
        .items([&definition.key().sql, &definition.reading.hash(&definition.reading.copy)])
        .limit(most)
        .setting("apply_deleted_mask", 0)
        .not_sequential();
    let known = Select::from_final(definition.own_table(Own::Ledger))
        .items(["_og_key", "_og_stored"])
        .filter(sql::global_in("(_og_key, _og_hash)", masked))
        .filter("NOT _deleted");
    find::enqueue(definition, known.sequential()).reading_lake()
}

/// For each of these parts that is still there, its masked `rows`.
pub fn count_masked(definition: &Definition, parts: &[String]) -> Select {
    let rows = Select::from(read::relation(definition, &Tables::of(definition)));
    let counts = rows.named("countIf(NOT _row_exists)", "rows").filter(in_parts(parts));
    counts.group_by(["_part"]).setting("apply_deleted_mask", 0)
}
