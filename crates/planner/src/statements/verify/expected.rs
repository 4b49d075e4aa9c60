//! What a definition's source says today. The lake is read by one statement, so that a row that
//! changes meanwhile is seen in one state.

use super::Scratch;
use crate::definition::Definition;
use crate::schema::{Column, STAMP, Table};
use crate::statements::names;
use crate::statements::rules::Reach;
use sql::{Insert, Select};

/// Where a row was found, which tells later whether a run has seen it.
fn provenance() -> [Column; 2] {
    [Column::new("_og_arrival", "Tuple(UInt64, UInt64)"), Column::new("_og_watermark", "Int128")]
}

impl Scratch<'_> {
    /// The tables to create, and then the statements that fill them. A large source is copied, and
    /// then judged in several `slices` of its keys, so that one fits in memory.
    pub fn expect(&self, definition: &Definition, slices: u64) -> (Vec<Table>, Vec<Insert>) {
        let expected = self.expected_table(definition);
        let judge = |rows: Select, reach| {
            let columns = names(expected.columns.clone());
            let query = Select::from("_og_judged").with("_og_rows", rows);
            let query = definition.judge(definition.place(query, reach));
            Insert::new(
                &expected.qualified(),
                &columns,
                query.items(columns.iter().map(sql::column)),
            )
        };
        let (mut tables, mut inserts) = (vec![expected.clone()], Vec::new());
        if slices > 1 {
            let (copy, insert) = self.copy(definition, slices);
            inserts.push(insert);
            inserts.extend((0..slices).map(|slice| {
                let rows = Select::from(copy.qualified()).filter(format!("_og_slice = {slice}"));
                judge(rows.clone().item("*"), Reach::Needed(rows))
            }));
            tables.push(copy);
        } else {
            inserts.push(judge(lake_rows(definition), Reach::All).reading_lake());
        }
        if let Some(fold) = definition.product.as_ref().filter(|_| definition.is_join()) {
            let table = self.stand_in(&fold.table);
            let columns = fold.columns.iter().map(|(name, _)| name.as_str()).chain(STAMP);
            let rows = self
                .expected(definition)
                .items(definition.product_values(fold))
                .items(["1", "false"]);
            inserts.push(Insert::new(&table.qualified(), columns, rows));
            tables.push(table);
        }
        (tables, inserts.into_iter().map(|it| self.on_stand_ins(it, Some(definition))).collect())
    }

    /// The winner of each copy of each row, with its verdict.
    pub(super) fn expected_table(&self, definition: &Definition) -> Table {
        let columns = definition.wide_columns().into_iter().chain(provenance());
        self.rows_table("expected", definition, columns.collect()).sorted_by(["_og_key"])
    }

    /// The current rows.
    pub(super) fn expected(&self, definition: &Definition) -> Select {
        Select::from(self.expected_table(definition).qualified()).filter("_og_applied")
    }

    fn copy(&self, definition: &Definition, slices: u64) -> (Table, Insert) {
        let outputs = definition.outputs.iter().map(|output| output.column.clone());
        let mut columns: Vec<_> =
            definition.read_columns().into_iter().chain(outputs).chain(provenance()).collect();
        let rows = Select::from("_og_rows")
            .with("_og_rows", lake_rows(definition))
            .items(columns.iter().map(|column| sql::column(&column.name)))
            .item(format!("cityHash64(_og_key) % {slices}"));
        columns.push(Column::new("_og_slice", "UInt64"));
        let table = self.rows_table("read", definition, columns.clone()).sorted_by(["_og_slice"]);
        let insert = Insert::new(&table.qualified(), names(columns), rows).reading_lake();
        (table, insert)
    }

    fn rows_table(&self, kind: &str, definition: &Definition, columns: Vec<Column>) -> Table {
        let untuned = columns.into_iter().map(|it| Column::new(it.name, it.data_type)).collect();
        let name = format!("{}{kind}_{}", self.prefix, definition.name);
        Table::plain(&self.plan.layout.database, name, untuned)
    }
}

fn lake_rows(definition: &Definition) -> Select {
    let watermark = definition.reading.watermark.as_ref().map_or("0", |(sql, _)| sql);
    definition.rows_of_whole_keys(&[]).named(watermark, "_og_watermark")
}
