//! A definition's own tables: its ledger, and the stage that its batches pass through.

use super::{Definition, TargetKind};
use crate::schema::{Column, PATH_TYPE, Table};

/// Every ledger and stage has these columns, and a definition fills those that it needs.
pub(crate) fn bookkeeping() -> [Column; 6] {
    [
        // Where the row was read. A part that holds it now spans that block.
        Column::new("_og_partition", PATH_TYPE),
        Column::new("_og_block", "UInt64"),
        Column::new("_og_row", "UInt64"),
        // Another hash of a key that is hashed into an id.
        Column::new("_og_witness", "UInt64"),
        // A hash of what was computed from the row.
        Column::new("_og_outcome", "UInt64"),
        // It is current, but another row of its key gives the node.
        Column::new("_og_is_sibling", "Bool"),
    ]
}

pub(super) fn without_bookkeeping(columns: Vec<Column>) -> impl Iterator<Item = Column> {
    let bookkeeping = bookkeeping();
    columns.into_iter().filter(move |column| !bookkeeping.contains(column))
}

/// The sides of a stage. A `noted` row changes nothing but the ledger's bookkeeping.
pub(crate) const SIDES: &str =
    "Enum8('read' = 1, 'known' = 2, 'old' = 3, 'new' = 4, 'unsure' = 5, 'noted' = 6)";
/// The name and the definition of the ledger's index of where rows were read.
pub(crate) const BY_BLOCK: [&str; 2] =
    ["_og_by_block", "(_og_partition, _og_block) TYPE minmax GRANULARITY 1"];

impl Definition {
    /// What a ledger row says about a lake row, straight from the lake.
    pub(crate) fn read_columns(&self) -> Vec<Column> {
        let [partition, block, row, witness, outcome, _] = bookkeeping();
        let needed = [
            (row, self.has_siblings()),
            (witness, self.hashed_id().is_some()),
            (outcome, self.has_outcome()),
        ];
        let always = [
            Column::new("_og_key", self.key().data_type),
            Column::new("_og_hash", "UInt64"),
            Column::new("_og_copy", "UInt64"),
            Column::new("_og_stored", PATH_TYPE),
            Column::new("_og_lookup", "Nullable(Int64)"),
            Column::new("_og_version", "Int128"),
            Column::new("_og_tombstone", "Bool"),
            Column::new("_og_passes", "Bool"),
            partition,
            block,
        ];
        always.into_iter().chain(needed.into_iter().filter(|it| it.1).map(|it| it.0)).collect()
    }

    /// What the rules made of that row.
    pub(crate) fn verdict_columns(&self) -> Vec<Column> {
        let [.., is_sibling] = bookkeeping();
        let always = [
            Column::new("_og_owner", "Int64"),
            Column::new("_og_path", PATH_TYPE),
            Column::new("_og_applied", "Bool"),
        ];
        always.into_iter().chain(self.has_siblings().then_some(is_sibling)).collect()
    }

    pub(crate) fn remembered_columns(&self) -> impl Iterator<Item = Column> {
        self.outputs.iter().filter(|it| it.is_remembered).map(|it| it.column.clone())
    }

    pub(crate) fn ledger_columns(&self) -> Vec<Column> {
        let columns = self.read_columns().into_iter().chain(self.verdict_columns());
        columns.chain(self.remembered_columns()).collect()
    }

    /// The ledger's columns, and the outputs that only the product needs.
    pub(crate) fn wide_columns(&self) -> Vec<Column> {
        let passing = self.outputs.iter().filter(|it| !it.is_remembered);
        self.ledger_columns().into_iter().chain(passing.map(|it| it.column.clone())).collect()
    }

    /// One row for each copy of each lake row, as it was last applied.
    pub fn ledger(&self) -> Table {
        let columns = as_stored(self.ledger_columns()).map(|column| match column.name.as_str() {
            "_og_key" if column.data_type == "Int64" => column.codec("Delta, LZ4"),
            "_og_hash" | "_og_copy" => column.codec("NONE"),
            _ => column,
        });
        let name = self.layout.own("ledger", &self.name);
        let mut table = Table::stamped(&self.layout.database, name, columns.collect())
            .sorted_by(["_og_key", "_og_hash"])
            .sharded(&self.layout, "ledger", &self.name)
            .setting("index_granularity", 4096);
        table.extras.push(format!("INDEX {}", BY_BLOCK.join(" ")));
        let searched = [
            self.placement.follows_hierarchy.then_some("_og_owner"),
            self.placement.lookup.is_some().then_some("_og_lookup"),
            self.target_is(TargetKind::SharedNodes).then_some("_og_id"),
        ];
        let joins = self.joins.iter().map(|join| join.on_column.as_str());
        for column in searched.into_iter().flatten().chain(joins).filter(|it| *it != "_og_key") {
            table = table.indexed(&format!("by{column}"), column, "bloom_filter(0.01)", 2);
        }
        table
    }

    /// Holds a batch from when it is read until it is wholly applied.
    pub fn stage(&self) -> Table {
        let mut columns = vec![
            Column::new("_og_batch", "UInt64"),
            Column::new("_og_side", SIDES),
            Column::new("_og_arrival", "Tuple(UInt64, UInt64)"),
        ];
        let untuned = |column: Column| Column::new(column.name, column.data_type);
        columns.extend(as_stored(self.wide_columns()).map(untuned));
        Table::plain(&self.layout.database, self.layout.own("stage", &self.name), columns)
            .partitioned_by("_og_batch")
            .sorted_by(["_og_side"])
            .fleeting()
    }

    /// The tables that only this definition uses.
    pub fn own_tables(&self) -> Vec<Table> {
        let fold = self.product.iter().filter(|product| product.kind == TargetKind::JoinCache);
        [self.ledger(), self.stage()].into_iter().chain(fold.map(|it| it.table.clone())).collect()
    }
}

fn as_stored(columns: Vec<Column>) -> impl Iterator<Item = Column> {
    without_bookkeeping(columns).chain(bookkeeping())
}
