//! The table that every build of the graph shares.

use super::{Column, PATH_TYPE, Table};
use crate::layout::QUEUE;

pub fn queue_table(database: &str) -> Table {
    let columns = vec![
        Column::new("_og_job", "UInt64"),
        Column::new("_og_chunk", "UInt64"),
        Column::new("_og_key", "Int128"),
        Column::new("_og_stored", PATH_TYPE),
        Column::new("_og_version", "Int128"),
    ];
    Table::plain(database, QUEUE.into(), columns)
        .partitioned_by("_og_job")
        .sorted_by(["_og_chunk"])
        .fleeting()
}
