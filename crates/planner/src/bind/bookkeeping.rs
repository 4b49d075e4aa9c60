//! The columns that every ledger and stage has.

use crate::schema::{Column, PATH_TYPE};

/// A definition fills only those that it needs.
pub(crate) fn bookkeeping() -> [Column; 7] {
    [
        // Where the row was read. A part that holds it now spans that block.
        Column::new("_og_partition", PATH_TYPE),
        Column::new("_og_block", "UInt64"),
        Column::new("_og_row", "UInt64"),
        // A second hash of a key whose id is a hash, which shows when two keys collide.
        Column::new("_og_witness", "UInt64"),
        // A hash of what was computed from the row.
        Column::new("_og_outcome", "UInt64"),
        // Where the key is a hash: the text of a column by which the lake's index finds the row.
        Column::new("_og_locator", "String"),
        // The row is current, but another row of its key gives the node.
        Column::new("_og_is_sibling", "Bool"),
    ]
}

pub(crate) fn without_bookkeeping(columns: Vec<Column>) -> impl Iterator<Item = Column> {
    let bookkeeping = bookkeeping();
    columns.into_iter().filter(move |column| !bookkeeping.contains(column))
}

/// The sides of a stage. A `noted` row changes nothing but the ledger's bookkeeping.
pub(crate) const SIDES: &str =
    "Enum8('read' = 1, 'known' = 2, 'old' = 3, 'new' = 4, 'unsure' = 5, 'noted' = 6)";
/// The ledger's indexes of where rows were read. A `minmax` of text would double the time to write it.
pub(crate) const BY_BLOCK: [&str; 2] = [
    "_og_by_block _og_block TYPE minmax GRANULARITY 1",
    "_og_by_partition _og_partition TYPE bloom_filter(0.01) GRANULARITY 2",
];

/// What the ledger's index of lookups holds. Of a bare NULL, it would hold whatever lies behind that.
pub(crate) const INDEXED_LOOKUP: &str = "ifNull(_og_lookup, 0)";

/// Tables have all the bookkeeping columns, and have them last.
pub(super) fn as_stored(columns: Vec<Column>) -> impl Iterator<Item = Column> {
    without_bookkeeping(columns).chain(bookkeeping())
}
