//! What a definition's source says today. The lake is read by one statement, so that a row that
//! changes meanwhile is seen in one state.

use sql::{Insert, Select, step};

use super::Scratch;
use crate::bind::{Definition, Holder, Target, TargetKind, bookkeeping};
use crate::emit::batch::{apply, holders};
use crate::emit::parameters::names;
use crate::emit::source::placement::{self, Reach};
use crate::emit::source::{read, rules};
use crate::schema::{Column, STAMP, Table};

/// Where a row was found, which tells later whether a run has seen it.
fn provenance() -> [Column; 2] {
    [Column::new("_og_arrival", "Tuple(UInt64, UInt64)"), Column::new("_og_watermark", "Int128")]
}

/// The tables to create, and then the statements that fill them. A large source is copied, and
/// then judged in several `slices` of its keys, so that one fits in memory.
pub fn expect(
    scratch: &Scratch<'_>,
    definition: &Definition,
    slices: u64,
) -> (Vec<Table>, Vec<Insert>) {
    let (expected, stand_ins) =
        (expected_table(scratch, definition), scratch.tables_of(definition));
    let judge = |rows: Select, reach| {
        let columns = names(definition.wide_columns().into_iter().chain(provenance()));
        let query = Select::from(step("_og_judged")).with("_og_rows", rows);
        let query =
            rules::judge(definition, "", placement::place(definition, &stand_ins, query, reach));
        Insert::new(&expected.qualified(), &columns, query.items(columns.iter().map(sql::column)))
    };
    let (mut tables, mut inserts) = (vec![expected.clone()], Vec::new());
    if slices > 1 {
        let (copy, insert) = copy(scratch, definition, slices);
        inserts.push(insert);
        inserts.extend((0..slices).map(|slice| {
            let rows = Select::from(copy.qualified()).filter(format!("_og_slice = {slice}"));
            judge(rows.clone().item("*"), Reach::Needed(rows))
        }));
        tables.push(copy);
    } else {
        inserts.push(judge(lake_rows(scratch, definition), Reach::All).reading_lake());
    }
    if let Some(cache) = definition.target.as_ref().filter(|_| definition.is_join()) {
        let table = scratch.stand_in(&cache.table);
        let columns = cache.columns.iter().map(|(name, _)| name.as_str()).chain(STAMP);
        let rows = self::expected(scratch, definition)
            .items(apply::target_values(definition, cache))
            .items(["1", "false"]);
        inserts.push(Insert::new(&table.qualified(), columns, rows));
        tables.push(table);
    }
    let directory = definition.target.as_ref().filter(|it| it.kind == TargetKind::Directory);
    if let Some(directory) = directory.filter(|_| !definition.has_later_peer()) {
        let rows = |holder: &Holder| {
            self::expected(scratch, scratch.plan.definition(&holder.name).unwrap_or(definition))
        };
        let stand_in = Target { table: scratch.stand_in(&directory.table), ..directory.clone() };
        inserts.push(holders::write(&stand_in, holders::winners(directory, rows)));
    }
    (tables, inserts)
}

/// The winner of each copy of each row, with its verdict.
pub(super) fn expected_table(scratch: &Scratch<'_>, definition: &Definition) -> Table {
    let mut columns = definition.wide_columns();
    // As in a ledger, so that one query can read either.
    let [.., is_sibling] = bookkeeping();
    let is_unfilled = definition.shares_nodes() && !definition.has_siblings();
    columns.extend(provenance().into_iter().chain(is_unfilled.then_some(is_sibling)));
    rows_table(scratch, "expected", definition, columns).sorted_by(["_og_key"])
}

/// The current rows.
pub(super) fn expected(scratch: &Scratch<'_>, definition: &Definition) -> Select {
    Select::from(expected_table(scratch, definition).qualified()).filter("_og_applied")
}

fn copy(scratch: &Scratch<'_>, definition: &Definition, slices: u64) -> (Table, Insert) {
    let outputs = definition.outputs.iter().map(|output| output.column.clone());
    let mut columns: Vec<_> =
        definition.read_columns().into_iter().chain(outputs).chain(provenance()).collect();
    let rows = Select::from(step("_og_rows"))
        .with("_og_rows", lake_rows(scratch, definition))
        .items(columns.iter().map(|column| sql::column(&column.name)))
        .item(format!("cityHash64(_og_key) % {slices}"));
    columns.push(Column::new("_og_slice", "UInt64"));
    let table = rows_table(scratch, "read", definition, columns.clone()).sorted_by(["_og_slice"]);
    let insert = Insert::new(&table.qualified(), names(columns), rows).reading_lake();
    (table, insert)
}

fn rows_table(
    scratch: &Scratch<'_>,
    kind: &str,
    definition: &Definition,
    columns: Vec<Column>,
) -> Table {
    let untuned = columns.into_iter().map(|it| Column::new(it.name, it.data_type)).collect();
    let name = format!("{}{kind}_{}", scratch.prefix, definition.name);
    Table::plain(&scratch.plan.layout.database, name, untuned)
}

fn lake_rows(scratch: &Scratch<'_>, definition: &Definition) -> Select {
    let watermark = definition.reading.watermark.as_ref().map_or("0", |(sql, _)| sql);
    read::rows_of_whole_keys(
        definition,
        &scratch.tables_of(definition),
        &[],
        Some(format!("{watermark} AS _og_watermark")),
    )
}
