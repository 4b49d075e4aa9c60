//! The queue of keys that wait to be read again. Every build of the graph shares it.

use super::{Column, PATH_TYPE, Table};
use crate::names::QUEUE;

pub fn queue_table(database: &str) -> Table {
    let mut columns = vec![
        Column::new("_og_job", "UInt64"),
        Column::new("_og_chunk", "UInt64"),
        Column::new("_og_key", "Int128"),
        Column::new("_og_stored", PATH_TYPE),
        Column::new("_og_version", "Int128"),
    ];
    columns.extend(identity_columns());
    Table::plain(database, QUEUE.into(), columns)
        .partitioned_by("_og_job")
        .sorted_by(["_og_chunk"])
        .short_lived()
}

/// For the rows that a large comparison copies there.
pub(crate) fn identity_columns() -> [Column; 6] {
    [
        Column::new("_og_row", "UInt64"),
        Column::new("_og_copy", "UInt64"),
        Column::new("_og_hash", "UInt64"),
        Column::new("_og_partition", PATH_TYPE),
        Column::new("_og_block", "UInt64"),
        Column::new("_og_arrival", "Tuple(UInt64, UInt64)"),
    ]
}
