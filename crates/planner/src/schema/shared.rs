//! Our own tables that every build of the graph shares.

use super::{Column, PATH, PATH_TYPE, Table};
use crate::layout::{PATH_CHANGES, PATH_LOOKUPS, QUEUE};

pub fn shared_tables(database: &str) -> Vec<Table> {
    vec![path_changes(database), path_lookups(database), queue(database)]
}

/// What follows an entry's id. The newest entry is the one with the highest version, and among
/// those the one recorded last.
fn entry() -> [Column; 5] {
    [
        Column::new(PATH, "String"),
        Column::new("timestamp", "DateTime64(6, 'UTC')"),
        Column::new("version", "Int128"),
        Column::new("recorded", "UInt64"),
        Column::new("from_hierarchy", "Bool"),
    ]
}

fn path_changes(database: &str) -> Table {
    let columns = [Column::new("namespace_id", "Int64")].into_iter().chain(entry()).collect();
    Table::plain(database, PATH_CHANGES.into(), columns)
        .sorted_by(["namespace_id", "version", "recorded"])
        .indexed("by_recorded", "recorded", "minmax", 1)
}

fn path_lookups(database: &str) -> Table {
    let id = [Column::new("source", PATH_TYPE), Column::new("id", "Int64")];
    Table::plain(database, PATH_LOOKUPS.into(), id.into_iter().chain(entry()).collect())
        .sorted_by(["source", "id", "version", "recorded"])
        .indexed("by_recorded", "recorded", "minmax", 1)
}

fn queue(database: &str) -> Table {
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
